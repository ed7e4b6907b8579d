/* SPDX-License-Identifier: GPL-2.0-only */
/* What the fast path leaves for C.  Only assembly calls these. */
#include "../vcpu.h"

/*
 * Does the work that the fast path has left, and returns true, if that needs
 * nothing of the exit path.  The guest's registers are not in
 * guest_cpu_user_regs() here, and the vGIC has not read the list registers.
 */
bool vpmu_fast_work(unsigned int work)
{
    struct vcpu *v = current;

    /* What the assembly takes for granted. */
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
