/* SPDX-License-Identifier: GPL-2.0-only */
/* What the glue keeps for each domain, and how the control domain changes it.
 */
#ifndef __ARM_VPMU_DOMAIN_H__
#define __ARM_VPMU_DOMAIN_H__

/* Changed only under the domctl lock, with the domain's vCPUs unloaded. */
struct domain_vpmu {
    struct vpmu_policy policy;
    bool released;
    bool direct; /* As it was assigned; see vpmu_is_direct(). */
    struct vpmu_filter filter;
    struct vpmu_events open;    /* What the filter leaves. */
    uint32_t hidden_at_boot[4]; /* As in struct xen_vpmu_domain. */
};

/* What the host measures of a domain, whether or not that has a PMU. */
struct domain_watch {
    uint32_t serial;
    spinlock_t lock; /* For the rest.  Taken with interrupts masked. */
    struct vpmu_usage usage;
    struct {
        uint64_t after, counted;
        s_time_t expires;
        struct timer lease;
        uint32_t event, modes;
        uint32_t owner;     /* 0 for none. */
        unsigned int state; /* XEN_VPMU_BREAK_* */
    } breakpoint;
};

/* domain.c */

/* VPMU_EVENTS_*, for a policy that names no set.  @d may be NULL. */
static inline uint32_t vpmu_default_set(const struct domain *d)
{
    return d && !d->domain_id ? VPMU_EVENTS_ALL : VPMU_EVENTS_CORE;
}

/* Without a @filter, the domain gets its default set. */
int vpmu_domain_enable(struct domain *d, const struct vpmu_policy *policy,
                       const struct vpmu_filter *filter, bool direct);

/* Fine-grained traps do not apply to a kernel in AArch32. */
static inline bool vpmu_is_direct(const struct domain *d)
{
    return d->arch.vpmu->direct && is_64bit_domain(d);
}

/* assignment.c, all under the domctl lock once the system is up */

struct vpmu_assignment {
    struct list_head list;
    xen_domain_handle_t uuid;
    bool withdrawn; /* It is to have none, and the rest means nothing. */
    bool direct;
    struct vpmu_policy policy;
    struct vpmu_filter filter;
};

/* NULL if there is none, or if it is withdrawn. */
const struct vpmu_assignment *
vpmu_assignment_get(const xen_domain_handle_t uuid);
/* The one with the lowest UUID above @uuid. */
const struct vpmu_assignment *
vpmu_assignment_next(const xen_domain_handle_t uuid);
int vpmu_assignment_set(const xen_domain_handle_t uuid,
                        const struct vpmu_policy *policy,
                        const struct vpmu_filter *filter, bool direct);
int vpmu_assignment_clear(const xen_domain_handle_t uuid);
int vpmu_assignment_withdraw(const xen_domain_handle_t uuid);
bool vpmu_assignment_withdrawn(const xen_domain_handle_t uuid);

/* policy.c, under the domctl lock */

/* @filter is the caller's, or NULL if it has sent none. */
int vpmu_policy_command(struct xen_vpmu_op *op, struct vpmu_filter *filter);

/* lookup.c */

/* Whether the current domain may make the control hypercall at all. */
bool vpmu_may_control(void);
/*
 * Returns an RCU-locked domain, or an ERR_PTR().  XSM must allow the caller
 * @domctl on it: the XEN_DOMCTL_* that is most like what will be done.
 */
struct domain *vpmu_lock_domain(const struct xen_vpmu_domain_ref *ref,
                                unsigned int domctl);
/*
 * The same for the lowest id at or above ref->domid that the caller may see,
 * with which it fills @ref.
 */
struct domain *vpmu_lock_next_domain(struct xen_vpmu_domain_ref *ref);

/* Gets @v's PMU off its CPU, so that this one may touch it; and back. */
void vpmu_hold_vcpu(struct vcpu *v);
void vpmu_resume_vcpu(struct vcpu *v);

int vpmu_errno(enum vpmu_status status);

/* breakpoint.c */

void vpmu_break_init(struct domain *d);
int vpmu_break_command(unsigned int cmd, struct xen_vpmu_break *arg);

/* Returns whether it has started this CPU's alarm, which then needs ending. */
bool vpmu_break_begin(struct domain *d);
void vpmu_break_end(struct domain *d);

#endif /* __ARM_VPMU_DOMAIN_H__ */
