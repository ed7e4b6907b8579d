/* SPDX-License-Identifier: GPL-2.0-only */
/* Shared by the files of the virtual PMU's glue. */
#ifndef __ARM_VPMU_PRIVATE_H__
#define __ARM_VPMU_PRIVATE_H__

#include <xen/percpu.h>
#include <xen/sched.h>
#include <xen/timer.h>

#include <asm/vpmu.h>

#include <public/arch-arm/vpmu-control.h>

#define VPMU_HOST_DEFINES_TYPES
#include <vpmu/vpmu.h>

#include "domain.h"

/*
 * Touched with interrupts masked by the CPU that is running the vCPU, or by
 * whoever has paused it.
 */
struct vcpu_vpmu {
    struct vpmu_vcpu *state;
    struct timer timer;
    unsigned int deferred_work; /* From the fast path, for do_trap_vpmu(). */
    bool loaded;
    bool own_traps; /* It may need either of the next two. */
    bool direct;

    /* For grace.c. */
    s_time_t grace_began;      /* 0 unless it is in one. */
    s_time_t grace_paid_until; /* In the vCPU's running time. */
    bool being_held;           /* vpmu_hold_vcpu() is waiting for it to stop. */

    /* For arm64/absent.c. */
    bool exceeds_cpu;
    bool stepping;
    vaddr_t vector; /* Where its breakpoint is; 0 for nowhere. */
};

#define IS_ZERO(array) (!memchr_inv(array, 0, sizeof(array)))

/* A value of MDCR_EL2 or HDCR, with its HPMN field replaced. */
#define MDCR_WITH_HPMN(mdcr, counters) (((mdcr) & ~0x1fUL) | (counters))

/* grace.c, with interrupts masked: each ends the current vCPU's grace */

/* The guest has EOIed.  The vGIC's lock is held. */
void vpmu_grace_finished(struct vcpu *v);
/* It has not, and the lock is not held. */
void vpmu_grace_cut_short(struct vcpu *v);

/* host.c */

/* NULL if there is no virtual PMU, and vpmu_absence then says why. */
extern const struct vpmu_arm_host *vpmu_host;
extern const char *vpmu_absence;
extern uint64_t vpmu_cycles_hz;
/* See XEN_VPMU_FEATURE_IGNORES_ABSENT. */
extern bool vpmu_ignores_absent;

/* Whether a domain can run in direct mode with @policy on this host. */
enum vpmu_status vpmu_check_direct(const struct vpmu_policy *policy);

/* NULL on a CPU whose PMU cannot be used. */
DECLARE_PER_CPU(struct vpmu_cpu *, vpmu_cpu);

/* irq.c */

/* Returns NULL, or why the PMU's interrupt cannot be used. */
const char *vpmu_irq_find(void);
void vpmu_irq_claim_nodes(void);
int vpmu_irq_setup_local(void);
void vpmu_irq_release_local(void);

/* vcpu.c */

/* @work is a set of VPMU_WORK_*.  Interrupts are masked. */
void vpmu_do_work(struct vcpu *v, unsigned int work);

/* watch.c */

/* The bits of vpmu_watches. */
#define WATCH_USAGE   0
#define WATCH_SAMPLER 1

int vpmu_watch_create(struct domain *d);

/* On the CPU concerned, with interrupts masked. */
void vpmu_watch_again(void);

/* Brings totals and changes to or from @d's running vCPUs; NULL for all. */
void vpmu_watch_sync(const struct domain *d);

/* sample.c */

/* @found is a set of VPMU_INTERRUPT_*.  Interrupts are masked. */
void vpmu_serve_host(unsigned int found, const struct cpu_user_regs *regs);

/* sampler.c */

extern struct vpmu_sampling vpmu_sampling;
extern uint32_t vpmu_sampled_serial; /* While WATCH_SAMPLER is set. */

void vpmu_sampler_init(void);
void vpmu_sampler_stop_local(void *unused);
int vpmu_sampler_command(struct xen_vpmu_op *op);

/* shared.c */

/* Zeroed pages that the control domain can map as DOMID_XEN's; or NULL. */
void *vpmu_share_pages(unsigned int order, bool writable);
/* Frees them and returns NULL; or returns @pages, whole, if any is mapped. */
void *vpmu_unshare_pages(void *pages, unsigned int order);

/* usage.c */

void vpmu_usage_init(void);
int vpmu_next_usage(struct xen_vpmu_usage *arg);

/* stack.c */

/* Each stores at most @room return addresses, and returns how many. */
unsigned int vpmu_xen_callers(const struct cpu_user_regs *regs, uint64_t *out,
                              unsigned int room);
unsigned int vpmu_guest_callers(const struct cpu_user_regs *regs, uint64_t *out,
                                unsigned int room);

#ifdef CONFIG_ARM_64

/* arm64/absent.c, for the current vCPU */

void vpmu_absent_follow_vector(struct vcpu *v);
void vpmu_absent_load(const struct vcpu_vpmu *vpmu);
void vpmu_absent_unload(void);

/* arm64/absent-probe.S */

/* Whether every direct access to a counter from @counters on is UNDEFINED. */
bool vpmu_absent_undefined(unsigned int counters);

/* arm64/direct.c */

bool vpmu_direct_supported(void);
void vpmu_direct_enter(const struct vcpu *v);
void vpmu_direct_leave(const struct vcpu *v);

/* arm64/sysreg.c */

/* Returns false, having changed nothing, unless it carries out the access. */
bool vpmu_try_sysreg(struct cpu_user_regs *regs, union hsr hsr);

/* arm64/exception.c */

/* Gives the guest's kernel the exception @hsr; in AArch32, an undefined one. */
void vpmu_forward_exception(struct cpu_user_regs *regs, union hsr hsr);

#else

/* PMUv2 reaches its counters through PMSELR alone, which always traps. */
static inline void vpmu_absent_load(const struct vcpu_vpmu *vpmu) {}
static inline void vpmu_absent_unload(void) {}
#define vpmu_absent_undefined(counters) true

#define vpmu_direct_supported() false
static inline void vpmu_direct_enter(const struct vcpu *v) {}
static inline void vpmu_direct_leave(const struct vcpu *v) {}

#define vpmu_forward_exception inject_undef_exception

#endif

/* trap.c */

typedef unsigned int vpmu_access_fn(struct vpmu_vcpu *vcpu, uint32_t syndrome,
                                    bool user, uint64_t *value);

/* Returns the library's answer, having done its work and moved the PC. */
unsigned int vpmu_attempt(struct cpu_user_regs *regs, union hsr hsr,
                          vpmu_access_fn *access, int reg, bool read);
/* Raises the exception for a refusal.  Returns whether it was the PMU's. */
bool vpmu_finish(struct cpu_user_regs *regs, union hsr hsr,
                 unsigned int result);

/* Called from fastpath.S and entry.S. */
bool vpmu_fast_work(unsigned int work);
void do_trap_vpmu(struct cpu_user_regs *regs);

#endif /* __ARM_VPMU_PRIVATE_H__ */
