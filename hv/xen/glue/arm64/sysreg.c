/* SPDX-License-Identifier: GPL-2.0-only */
/* What only an AArch64 guest's trapped accesses need, on Xen's full path. */
#include <xen/sched.h>

#include <asm/regs.h>

#include "../private.h"

static unsigned int attempt_sysreg(struct cpu_user_regs *regs,
                                   const union hsr hsr)
{
    unsigned int result = vpmu_attempt(regs, hsr, vpmu_arm_sysreg,
                                       hsr.sysreg.reg, hsr.sysreg.read);

    if ( current->arch.vpmu->exceeds_cpu && result != VPMU_ARM_NOT_PMU &&
         !regs_mode_is_user(regs) )
        vpmu_absent_follow_vector(current);

    return result;
}

bool vpmu_try_sysreg(struct cpu_user_regs *regs, const union hsr hsr)
{
    return !(attempt_sysreg(regs, hsr) & VPMU_ARM_NOT_DONE);
}

bool vpmu_emulate_sysreg(struct cpu_user_regs *regs, const union hsr hsr)
{
    return current->arch.vpmu &&
           vpmu_finish(regs, hsr, attempt_sysreg(regs, hsr));
}

uint64_t vpmu_id_register(const union hsr hsr, uint64_t value)
{
    if ( !current->arch.vpmu )
        return value;

    switch ( hsr.bits & HSR_SYSREG_REGS_MASK )
    {
    case HSR_SYSREG_ID_AA64DFR0_EL1:
        return vpmu_arm_id_aa64dfr0(vpmu_host, value);
    case HSR_SYSREG_ID_AA64DFR1_EL1:
        return vpmu_arm_id_aa64dfr1(vpmu_host, value);
    case HSR_SYSREG_ID_DFR0_EL1:
        return vpmu_arm_id_dfr0(vpmu_host, value);
    case HSR_SYSREG_ID_DFR1_EL1:
        return vpmu_arm_id_dfr1(vpmu_host, value);
    default:
        return value;
    }
}
