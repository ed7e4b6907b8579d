/* SPDX-License-Identifier: GPL-2.0-only */
/* What only an AArch64 guest's trapped accesses need, on Xen's full path. */
#include <xen/sched.h>

#include <asm/cpufeature.h>
#include <asm/regs.h>
#include <asm/traps.h>

#include "../private.h"

#define SCTLR_EL1_SPAN BIT(23, UL)
#define SPSR_PAN       BIT(22, UL)

/* To an AArch64 kernel, it looks as it did to Xen. */
void vpmu_forward_exception(struct cpu_user_regs *regs, const union hsr hsr)
{
    inject_undef_exception(regs, hsr);

    if ( !is_64bit_domain(current->domain) )
        return;

    WRITE_SYSREG(hsr.bits, ESR_EL1);

    /* SPAN reads as 1 on a CPU without PAN. */
    if ( !(READ_SYSREG(SCTLR_EL1) & SCTLR_EL1_SPAN) )
        regs->cpsr |= SPSR_PAN;
}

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

uint64_t vpmu_id_aa64dfr0_el1(const struct vcpu *v, uint64_t value)
{
    return v->arch.vpmu ? vpmu_arm_id_aa64dfr0(vpmu_host, value) : value;
}

uint64_t vpmu_id_dfr0_el1(const struct vcpu *v, uint64_t value)
{
    return v->arch.vpmu ? vpmu_arm_id_dfr0(vpmu_host, value) : value;
}
