/* SPDX-License-Identifier: GPL-2.0-only */
/* A guest's trapped accesses to its PMU, on Xen's full path. */
#include <xen/sched.h>

#include <asm/cpufeature.h>
#include <asm/cpregs.h>
#include <asm/regs.h>
#include <asm/traps.h>

#include "private.h"

static unsigned int attempt(struct cpu_user_regs *regs, const union hsr hsr,
                            vpmu_access_fn *access, uint64_t *value)
{
    struct vcpu *v = current;
    unsigned long flags;
    unsigned int result;

    local_irq_save(flags);
    if ( !v->arch.vpmu_awake )
        vpmu_load(v);
    result =
        access(v->arch.vpmu->state, hsr.bits, regs_mode_is_user(regs), value);
    vpmu_do_work(v, result);
    local_irq_restore(flags);

    if ( !(result & VPMU_ARM_NOT_DONE) )
        advance_pc(regs, hsr);

    return result;
}

unsigned int vpmu_attempt(struct cpu_user_regs *regs, const union hsr hsr,
                          vpmu_access_fn *access, int reg, bool read)
{
    uint64_t value = get_user_reg(regs, reg);
    unsigned int result = attempt(regs, hsr, access, &value);

    if ( read && !(result & VPMU_ARM_NOT_DONE) )
        set_user_reg(regs, reg, value);

    return result;
}

bool vpmu_finish(struct cpu_user_regs *regs, const union hsr hsr,
                 unsigned int result)
{
    static const union hsr undefined = {.ec = HSR_EC_UNKNOWN, .len = 1};

    if ( result == VPMU_ARM_UNDEFINED )
        vpmu_forward_exception(regs, undefined);
    else if ( result == VPMU_ARM_FORBIDDEN )
        vpmu_forward_exception(regs, hsr);

    return result != VPMU_ARM_NOT_PMU;
}

/* Returns false if the register is not one that describes the PMU. */
static bool read_id_register(struct cpu_user_regs *regs, const union hsr hsr)
{
    uint32_t value;

    switch ( hsr.bits & HSR_CP32_REGS_MASK )
    {
    case HSR_CPREG32(ID_DFR0):
        value = vpmu_arm_id_dfr0(vpmu_host, guest_cpuinfo.dbg32.bits[0]);
        break;

    case HSR_CPREG32(ID_DFR1):
        value = vpmu_arm_id_dfr1(vpmu_host, guest_cpuinfo.dbg32.bits[1]);
        break;

    default:
        return false;
    }

    set_user_reg(regs, hsr.cp32.reg, value);
    advance_pc(regs, hsr);

    return true;
}

bool vpmu_emulate_cp15_32(struct cpu_user_regs *regs, const union hsr hsr)
{
    const struct hsr_cp32 cp32 = hsr.cp32;

    if ( !current->arch.vpmu )
        return false;

    /* Any other access to one is left to Xen, which refuses it. */
    if ( cp32.read && !regs_mode_is_user(regs) && read_id_register(regs, hsr) )
        return true;

    /* Only the PMU's own registers may wake it. */
    if ( cp32.crn != 9 && (cp32.crn != 14 || cp32.crm < 8) )
        return false;

    return vpmu_finish(
        regs, hsr,
        vpmu_attempt(regs, hsr, vpmu_arm_cp15_32, cp32.reg, cp32.read));
}

bool vpmu_emulate_cp15_64(struct cpu_user_regs *regs, const union hsr hsr)
{
    const struct hsr_cp64 cp64 = hsr.cp64;
    unsigned int result;
    uint64_t value;

    if ( !current->arch.vpmu || cp64.crm != 9 )
        return false;

    value = (uint64_t)get_user_reg(regs, cp64.reg2) << 32 |
            (uint32_t)get_user_reg(regs, cp64.reg1);
    result = attempt(regs, hsr, vpmu_arm_cp15_64, &value);

    if ( cp64.read && !(result & VPMU_ARM_NOT_DONE) )
    {
        set_user_reg(regs, cp64.reg1, (uint32_t)value);
        set_user_reg(regs, cp64.reg2, value >> 32);
    }

    return vpmu_finish(regs, hsr, result);
}

/*
 * Does the work that the fast path has left, and returns true, if that needs
 * nothing of the exit path.  The guest's registers are not in
 * guest_cpu_user_regs() here, and the vGIC has not read the list registers.
 */
bool vpmu_fast_work(unsigned int work)
{
    struct vcpu *v = current;

    /* What fastpath.S takes for granted. */
    BUILD_BUG_ON(VPMU_ARM_NOT_DONE != 0x70);
#ifdef CONFIG_ARM_64
    BUILD_BUG_ON(offsetof(struct cpu_user_regs, x0) != 0);
    BUILD_BUG_ON(offsetof(struct cpu_user_regs, sp) != 31 * sizeof(uint64_t));
#endif

    if ( likely(work == VPMU_WORK_LINE) )
        return vgic_set_ppi_level(v, GUEST_VPMU_PPI,
                                  vpmu_vcpu_line(v->arch.vpmu->state));

    v->arch.vpmu->deferred_work |= work;

    return false;
}

void do_trap_vpmu(struct cpu_user_regs *regs)
{
    struct vcpu *v = current;

    local_irq_disable();
    vpmu_do_work(v, v->arch.vpmu->deferred_work);
    v->arch.vpmu->deferred_work = 0;
    local_irq_enable();
}
