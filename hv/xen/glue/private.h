/* SPDX-License-Identifier: GPL-2.0-only */
/* Shared by the files of the virtual PMU's glue. */
#ifndef __ARM_VPMU_PRIVATE_H__
#define __ARM_VPMU_PRIVATE_H__

#include <xen/percpu.h>
#include <xen/sched.h>
#include <xen/timer.h>

#include <asm/vpmu.h>

#define VPMU_HOST_DEFINES_TYPES
#include <vpmu/vpmu.h>

/* Changed only under the domctl lock, with the domain's vCPUs unloaded. */
struct domain_vpmu {
    struct vpmu_policy policy;
    bool released;
};

/*
 * Touched with interrupts masked by the CPU that is running the vCPU, or by
 * whoever has paused it.
 */
struct vcpu_vpmu {
    struct vpmu_vcpu *state;
    struct timer timer;
    unsigned int deferred_work; /* From the fast path, for do_trap_vpmu(). */
    bool loaded;
};

/* host.c */

/* NULL if there is no virtual PMU, and vpmu_absence then says why. */
extern const struct vpmu_arm_host *vpmu_host;
extern const char *vpmu_absence;

/* NULL on a CPU whose PMU cannot be used. */
DECLARE_PER_CPU(struct vpmu_cpu *, vpmu_cpu);

/* irq.c */

/* Returns NULL, or why the PMU's interrupt cannot be used. */
const char *vpmu_irq_find(void);
void vpmu_irq_claim_nodes(void);
int vpmu_irq_setup_local(void);
void vpmu_irq_release_local(void);

/* domain.c */

int vpmu_domain_enable(struct domain *d, const struct vpmu_policy *policy);

/* vcpu.c */

/* @work is a set of VPMU_WORK_*.  Interrupts are masked. */
void vpmu_do_work(struct vcpu *v, unsigned int work);

/* assignment.c, all under the domctl lock once the system is up */

const struct vpmu_policy *vpmu_assignment_get(const xen_domain_handle_t uuid);
const struct vpmu_policy *vpmu_assignment_next(xen_domain_handle_t uuid);
int vpmu_assignment_set(const xen_domain_handle_t uuid,
                        const struct vpmu_policy *policy);
int vpmu_assignment_clear(const xen_domain_handle_t uuid);

/* trap.c, called from fastpath.S and entry.S */

bool vpmu_fast_work(unsigned int work);
void do_trap_vpmu(struct cpu_user_regs *regs);

#endif /* __ARM_VPMU_PRIVATE_H__ */
