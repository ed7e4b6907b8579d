/* SPDX-License-Identifier: GPL-2.0-only */
/* The virtual PMU's hook into the scheduler: see vpmu/grace.c. */
#ifndef __ASM_ARM_VPMU_GRACE_H__
#define __ASM_ARM_VPMU_GRACE_H__

#include <xen/sched.h>

/* Cheap, and true of every vCPU that is in its overflow handler or a grace. */
static inline bool vpmu_may_need_grace(const struct vcpu *v)
{
    return v->arch.vgic.pending_irqs[GUEST_VPMU_PPI].status &
           BIT(GIC_IRQ_GUEST_ACTIVE, UL);
}

/*
 * Returns true if the current vCPU runs on, and the scheduler is not to be
 * asked yet.  SCHEDULE_SOFTIRQ then comes again, from @timer at the latest.
 * @sched_id is a XEN_SCHEDULER_*.  The scheduler's lock is not held.
 */
bool vpmu_grant_grace(struct vcpu *v, unsigned int sched_id,
                      struct timer *timer);

#endif /* __ASM_ARM_VPMU_GRACE_H__ */
