/* SPDX-License-Identifier: GPL-2.0-only */
/* The commands that set and get policies: assignments, and running domains'. */
#include <xen/err.h>

#include "private.h"

/* Too large for the stack.  The domctl lock guards them. */
static struct vpmu_filter scratch_filter;
static struct vpmu_events scratch_events;

static void widen_filter(struct vpmu_filter *to, const struct vpmu_policy *from,
                         uint32_t set)
{
    unsigned int i;

    memset(to, 0, sizeof(*to));
    to->kind = from->filter;
    to->set = set;
    for ( i = 0; i < from->nr_events; i++ )
        to->listed.words[from->events[i] / 32] |= 1U << (from->events[i] % 32);
}

/* For a reader of the policy alone, who must never see more open than is. */
static void narrow_filter(struct vpmu_policy *to,
                          const struct vpmu_filter *from)
{
    bool whole = from->set != VPMU_EVENTS_BASIC;
    unsigned int event;

    to->filter = from->kind;
    for ( event = 0; event <= vpmu_host->max_event; event++ )
    {
        if ( !(from->listed.words[event / 32] & (1U << (event % 32))) )
            continue;

        if ( to->nr_events < ARRAY_SIZE(to->events) )
            to->events[to->nr_events++] = event;
        else
            whole = false;
    }

    if ( !whole && from->kind == VPMU_FILTER_DENY )
    {
        to->filter = VPMU_FILTER_ALLOW;
        to->nr_events = 0;
    }
}

/*
 * Checks the caller's policy for @d, which is NULL if it is yet to come, and
 * makes it and *@filter say the same.
 */
static int import_policy(struct vpmu_policy *to, struct vpmu_filter **filter,
                         const struct xen_vpmu_policy *from,
                         const struct domain *d)
{
    int rc;

    memcpy(to, from, sizeof(*to));
    rc = vpmu_errno(vpmu_arm_check_policy(vpmu_host, to));
    if ( rc )
        return rc;

    if ( vpmu_ignores_absent && to->counters > vpmu_host->counters )
        return -ERANGE;

    if ( !*filter )
    {
        *filter = &scratch_filter;
        widen_filter(*filter, to, vpmu_default_set(d));
        return 0;
    }

    if ( to->filter || to->nr_events ||
         vpmu_arm_open_events(vpmu_host, *filter, &scratch_events) )
        return -EINVAL;

    narrow_filter(to, *filter);

    return 0;
}

static int resolve_filter(struct vpmu_filter *filter)
{
    if ( vpmu_arm_open_events(vpmu_host, filter, &scratch_events) )
        return -EINVAL;

    filter->kind = VPMU_FILTER_ALLOW;
    filter->listed = scratch_events;

    return 0;
}

static int set_assignment(const struct xen_vpmu_assignment *arg,
                          struct vpmu_filter *filter, bool direct)
{
    struct vpmu_policy policy;
    int rc = import_policy(&policy, &filter, &arg->policy, NULL);

    if ( !rc && direct )
        rc = vpmu_errno(vpmu_check_direct(&policy));

    return rc ?: vpmu_assignment_set(arg->uuid, &policy, filter, direct);
}

static int export_assignment(struct xen_vpmu_assignment *to,
                             struct vpmu_filter *filter,
                             const struct vpmu_assignment *from)
{
    if ( !from )
        return -ENOENT;

    memcpy(to->uuid, from->uuid, sizeof(to->uuid));
    memcpy(&to->policy, &from->policy, sizeof(to->policy));
    to->mode = from->direct ? XEN_VPMU_MODE_DIRECT : XEN_VPMU_MODE_TRAPPED;
    if ( filter )
        *filter = from->filter;

    return 0;
}

static int next_domain(struct xen_vpmu_domain *arg, struct vpmu_filter *filter)
{
    struct domain *d = vpmu_lock_next_domain(&arg->ref);
    const struct domain_vpmu *vpmu;

    if ( IS_ERR(d) )
        return (int)PTR_ERR(d);

    *arg = (struct xen_vpmu_domain){.ref = arg->ref, .nr_vcpus = d->max_vcpus};
    if ( (d->options & XEN_DOMCTL_CDF_vpmu) &&
         !vpmu_assignment_withdrawn(d->handle) )
        arg->flags |= XEN_VPMU_DOMAIN_ASKS;

    vpmu = d->arch.vpmu;
    if ( vpmu )
    {
        arg->state =
            vpmu->released ? XEN_VPMU_STATE_RELEASED : XEN_VPMU_STATE_ACTIVE;
        memcpy(&arg->policy, &vpmu->policy, sizeof(arg->policy));
        memcpy(arg->hidden_at_boot, vpmu->hidden_at_boot,
               sizeof(arg->hidden_at_boot));
        if ( vpmu_is_direct(d) )
            arg->mode = XEN_VPMU_MODE_DIRECT;
    }

    if ( filter && vpmu )
        *filter = vpmu->filter;
    else if ( filter )
        memset(filter, 0, sizeof(*filter));

    rcu_unlock_domain(d);

    return 0;
}

/* Both are valid, and @policy shows as many counters as the domain has. */
static void apply_policy(struct domain *d, const struct vpmu_policy *policy,
                         const struct vpmu_filter *filter, bool released)
{
    struct domain_vpmu *vpmu = d->arch.vpmu;
    struct vcpu *v;

    for_each_vcpu (d, v)
        vpmu_hold_vcpu(v);

    vpmu->policy = *policy;
    vpmu->filter = *filter;
    vpmu->released = released;
    if ( vpmu_arm_open_events(vpmu_host, filter, &vpmu->open) )
        ASSERT_UNREACHABLE();

    for_each_vcpu (d, v)
    {
        if ( vpmu_vcpu_set_policy(v->arch.vpmu->state, &vpmu->policy) )
            ASSERT_UNREACHABLE();
        vpmu_resume_vcpu(v);
    }
}

static int set_domain(struct domain *d, const struct xen_vpmu_domain *arg,
                      struct vpmu_filter *filter)
{
    struct vpmu_policy policy;
    int rc = import_policy(&policy, &filter, &arg->policy, d);

    if ( rc )
        return rc;

    if ( policy.counters != d->arch.vpmu->policy.counters ||
         (vpmu_is_direct(d) && vpmu_check_direct(&policy) != VPMU_OK) )
        return -EBUSY;

    apply_policy(d, &policy, filter, false);

    return 0;
}

/* The guest's driver has found its registers, so they must go on working. */
static void release_domain(struct domain *d)
{
    struct vpmu_policy nothing = d->arch.vpmu->policy;

    nothing.filter = VPMU_FILTER_ALLOW;
    nothing.nr_events = 0;
    widen_filter(&scratch_filter, &nothing, VPMU_EVENTS_CORE);
    apply_policy(d, &nothing, &scratch_filter, true);
}

static int change_domain(struct xen_vpmu_op *op, struct vpmu_filter *filter)
{
    struct domain *d =
        vpmu_lock_domain(&op->u.domain.ref, XEN_DOMCTL_setvcpucontext);
    int rc = 0;

    if ( IS_ERR(d) )
        return (int)PTR_ERR(d);

    if ( !domain_has_vpmu(d) )
        rc = -ENXIO;
    else if ( op->cmd == XEN_VPMU_release_domain )
        release_domain(d);
    else
        rc = set_domain(d, &op->u.domain, filter);

    rcu_unlock_domain(d);

    return rc;
}

int vpmu_policy_command(struct xen_vpmu_op *op, struct vpmu_filter *filter)
{
    struct xen_vpmu_assignment *assignment = &op->u.assignment;

    /* These come in one form only. */
    switch ( op->cmd )
    {
    case XEN_VPMU_resolve_filter:
        return resolve_filter(filter);

    case XEN_VPMU_clear_assignment:
        return vpmu_assignment_clear(assignment->uuid);

    case XEN_VPMU_withdraw_assignment:
        return vpmu_assignment_withdraw(assignment->uuid);

    case XEN_VPMU_release_domain:
        return change_domain(op, NULL);

    default:
        break;
    }

    switch ( op->cmd & ~XEN_VPMU_WITH_FILTER )
    {
    case XEN_VPMU_set_assignment:
        return set_assignment(assignment, filter, false);

    case XEN_VPMU_set_direct_assignment:
        return set_assignment(assignment, filter, true);

    case XEN_VPMU_get_assignment:
        return export_assignment(assignment, filter,
                                 vpmu_assignment_get(assignment->uuid));

    case XEN_VPMU_next_assignment:
        return export_assignment(assignment, filter,
                                 vpmu_assignment_next(assignment->uuid));

    case XEN_VPMU_next_domain:
        return next_domain(&op->u.domain, filter);

    case XEN_VPMU_set_domain:
        return change_domain(op, filter);

    default:
        return -EOPNOTSUPP;
    }
}
