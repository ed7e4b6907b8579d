/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The control hypercall.  It runs under the domctl lock, which keeps it apart
 * from the creation of domains and vCPUs, and lets it pause its caller's own.
 *
 * XSM is asked through the hooks of like operations, so that a policy needs no
 * new permission.  FLASK refuses with -EACCES, which here means a bad version.
 */
#include <xen/err.h>
#include <xen/guest_access.h>
#include <xen/hypercall.h>
#include <xen/time.h>
#include <xsm/xsm.h>

#include "private.h"

/* The two policies are laid out alike, and the flags are numbered alike. */
#define SAME_FIELD(f)                                                          \
    (offsetof(struct xen_vpmu_policy, f) == offsetof(struct vpmu_policy, f))

static void __init __maybe_unused build_assertions(void)
{
    BUILD_BUG_ON(sizeof(struct xen_vpmu_op) != 1024);
    BUILD_BUG_ON(sizeof(struct xen_vpmu_policy) != sizeof(struct vpmu_policy));
    BUILD_BUG_ON(!SAME_FIELD(counters) || !SAME_FIELD(physical) ||
                 !SAME_FIELD(filter) || !SAME_FIELD(nr_events) ||
                 !SAME_FIELD(max_irq_rate) || !SAME_FIELD(events));
    BUILD_BUG_ON(XEN_VPMU_FILTER_ALLOW != VPMU_FILTER_ALLOW);
    BUILD_BUG_ON(XEN_VPMU_MAX_IRQ_RATE != VPMU_MAX_IRQ_RATE);
    BUILD_BUG_ON(XEN_VPMU_NR_COUNTERS != VPMU_MAX_COUNTERS);
    BUILD_BUG_ON(XEN_VPMU_COUNTERS_STOP != VPMU_CONTROL_STOP);
    BUILD_BUG_ON(XEN_VPMU_COUNTERS_CLEAR != VPMU_CONTROL_CLEAR);
    BUILD_BUG_ON(XEN_VPMU_COUNTERS_WRITE != VPMU_CONTROL_WRITE);
    BUILD_BUG_ON(XEN_VPMU_COUNTERS_READ != VPMU_CONTROL_READ);
    BUILD_BUG_ON(XEN_VPMU_COUNTERS_START != VPMU_CONTROL_START);
    BUILD_BUG_ON(XEN_VPMU_MAX_PERIOD != VPMU_MAX_PERIOD);
    BUILD_BUG_ON(XEN_VPMU_MAX_FREQUENCY != VPMU_MAX_FREQUENCY);
}

int vpmu_errno(enum vpmu_status status)
{
    switch ( status )
    {
    case VPMU_OK:
        return 0;
    case VPMU_ERROR_NO_SUCH_EVENT:
        return -ENOENT;
    case VPMU_ERROR_NO_SUCH_COUNTER:
    case VPMU_ERROR_BAD_PERIOD:
        return -ERANGE;
    case VPMU_ERROR_NO_DIRECT_MODE:
        return -EOPNOTSUPP;
    default:
        return -EINVAL;
    }
}

struct domain *vpmu_lock_domain(const struct xen_vpmu_domain_ref *ref,
                                unsigned int domctl)
{
    struct domain *d;
    int rc = 0;

    if ( !IS_ZERO(ref->pad) )
        return ERR_PTR(-EINVAL);

    d = rcu_lock_domain_by_id(ref->domid);
    if ( !d )
        return ERR_PTR(-ESRCH);

    if ( d->is_dying || memcmp(d->handle, ref->uuid, sizeof(d->handle)) != 0 )
        rc = -ESRCH;
    else if ( xsm_domctl(XSM_OTHER, d, domctl, 0) )
        rc = -EPERM;

    if ( !rc )
        return d;

    rcu_unlock_domain(d);

    return ERR_PTR(rc);
}

struct domain *vpmu_lock_next_domain(struct xen_vpmu_domain_ref *ref)
{
    struct domain *d;

    rcu_read_lock(&domlist_read_lock);

    /* The list is in order of id. */
    for_each_domain (d)
        if ( d->domain_id >= ref->domid && !d->is_dying &&
             !xsm_getdomaininfo(XSM_HOOK, d) )
        {
            rcu_lock_domain(d);
            *ref = (struct xen_vpmu_domain_ref){.domid = d->domain_id};
            memcpy(ref->uuid, d->handle, sizeof(d->handle));
            break;
        }

    rcu_read_unlock(&domlist_read_lock);

    return d ?: ERR_PTR(-ESRCH);
}

static int import_policy(struct vpmu_policy *to,
                         const struct xen_vpmu_policy *from)
{
    memcpy(to, from, sizeof(*to));

    return vpmu_errno(vpmu_arm_check_policy(vpmu_host, to));
}

static int export_assignment(struct xen_vpmu_assignment *to,
                             const struct vpmu_assignment *from)
{
    if ( !from )
        return -ENOENT;

    memcpy(to->uuid, from->uuid, sizeof(to->uuid));
    memcpy(&to->policy, &from->policy, sizeof(to->policy));
    to->mode = from->direct ? XEN_VPMU_MODE_DIRECT : XEN_VPMU_MODE_TRAPPED;

    return 0;
}

/* Gets @v's PMU off its CPU, so that this one may touch it. */
void vpmu_hold_vcpu(struct vcpu *v)
{
    if ( v != current )
        return vcpu_pause(v);

    local_irq_disable();
    vpmu_unload(v);
    local_irq_enable();
}

void vpmu_resume_vcpu(struct vcpu *v)
{
    if ( v != current )
        return vcpu_unpause(v);

    local_irq_disable();
    vpmu_load(v);
    local_irq_enable();
}

static void get_info(struct xen_vpmu_info *info)
{
    static const struct vpmu_policy least = {.counters = 1, .physical = 1};

    *info = (struct xen_vpmu_info){
        .pmceid = {vpmu_host->pmceid[0], vpmu_host->pmceid[1]},
        .midr = vpmu_host->core.midr,
        .nr_cpus = num_online_cpus(),
        .default_irq_rate = VPMU_DEFAULT_IRQ_RATE,
        .max_event = vpmu_host->max_event,
        .counters = vpmu_host->counters,
        .guest_version = vpmu_host->guest_version,
        .host_version = vpmu_host->core.pmu_version,
    };

    if ( vpmu_check_direct(&least) == VPMU_OK )
        info->features |= XEN_VPMU_FEATURE_DIRECT;
}

static int set_assignment(const struct xen_vpmu_assignment *arg, bool direct)
{
    struct vpmu_policy policy;
    int rc = import_policy(&policy, &arg->policy);

    if ( !rc && direct )
        rc = vpmu_errno(vpmu_check_direct(&policy));

    return rc ?: vpmu_assignment_set(arg->uuid, &policy, direct);
}

static int next_domain(struct xen_vpmu_domain *arg)
{
    struct domain *d = vpmu_lock_next_domain(&arg->ref);
    const struct domain_vpmu *vpmu;

    if ( IS_ERR(d) )
        return (int)PTR_ERR(d);

    *arg = (struct xen_vpmu_domain){.ref = arg->ref, .nr_vcpus = d->max_vcpus};
    vpmu = d->arch.vpmu;
    if ( vpmu )
    {
        arg->state =
            vpmu->released ? XEN_VPMU_STATE_RELEASED : XEN_VPMU_STATE_ACTIVE;
        memcpy(&arg->policy, &vpmu->policy, sizeof(arg->policy));
        if ( vpmu_is_direct(d) )
            arg->mode = XEN_VPMU_MODE_DIRECT;
    }

    rcu_unlock_domain(d);

    return 0;
}

/* @policy is valid, and shows as many counters as the domain has. */
static void apply_policy(struct domain *d, const struct vpmu_policy *policy,
                         bool released)
{
    struct domain_vpmu *vpmu = d->arch.vpmu;
    struct vcpu *v;

    for_each_vcpu (d, v)
        vpmu_hold_vcpu(v);

    vpmu->policy = *policy;
    vpmu->released = released;

    for_each_vcpu (d, v)
    {
        if ( vpmu_vcpu_set_policy(v->arch.vpmu->state, &vpmu->policy) )
            ASSERT_UNREACHABLE();
        vpmu_resume_vcpu(v);
    }
}

static int set_domain(struct domain *d, const struct xen_vpmu_domain *arg)
{
    struct vpmu_policy policy;
    int rc = import_policy(&policy, &arg->policy);

    if ( rc )
        return rc;

    if ( policy.counters != d->arch.vpmu->policy.counters ||
         (vpmu_is_direct(d) && vpmu_check_direct(&policy) != VPMU_OK) )
        return -EBUSY;

    apply_policy(d, &policy, false);

    return 0;
}

/* The guest's driver has found its registers, so they must go on working. */
static void release_domain(struct domain *d)
{
    struct vpmu_policy nothing = d->arch.vpmu->policy;

    nothing.filter = VPMU_FILTER_ALLOW;
    nothing.nr_events = 0;
    apply_policy(d, &nothing, true);
}

static void get_counter_stats(struct vpmu_vcpu *state, unsigned int counter,
                              struct xen_vpmu_counter_stats *out)
{
    struct vpmu_counter_stats stats;

    memset(out, 0, sizeof(*out));
    if ( vpmu_vcpu_get_counter_stats(state, counter, &stats) )
        return;

    out->active_ns = ticks_to_ns(stats.active_ticks);
    out->measured_ns = ticks_to_ns(stats.measured_ticks);
    out->event = stats.event;
    if ( stats.enabled )
        out->flags |= XEN_VPMU_COUNTER_ENABLED;
    if ( stats.denied )
        out->flags |= XEN_VPMU_COUNTER_DENIED;
    if ( stats.measured_ticks != stats.active_ticks )
        out->flags |= XEN_VPMU_COUNTER_ESTIMATED;
}

static int get_vcpu_stats(struct domain *d, struct xen_vpmu_vcpu_stats *arg)
{
    struct vcpu *v = domain_vcpu(d, arg->vcpu);
    struct vpmu_vcpu_stats stats;
    unsigned int i;

    if ( !IS_ZERO(arg->pad) )
        return -EINVAL;
    if ( !v )
        return -ENOENT;

    vpmu_hold_vcpu(v);
    vpmu_vcpu_get_stats(v->arch.vpmu->state, &stats);
    for ( i = 0; i < ARRAY_SIZE(arg->counter); i++ )
        get_counter_stats(v->arch.vpmu->state, i, &arg->counter[i]);
    vpmu_resume_vcpu(v);

    arg->peak_physical = stats.peak_physical;
    arg->stopped = stats.stopped;
    arg->traps = stats.traps;
    arg->interrupts = stats.interrupts;
    arg->delayed_interrupts = stats.delayed_interrupts;

    return 0;
}

static int control_counters(struct domain *d, struct xen_vpmu_counters *arg)
{
    struct vcpu *v = domain_vcpu(d, arg->vcpu);
    enum vpmu_status status;

    if ( arg->pad || arg->actions >= XEN_VPMU_COUNTERS_START << 1 )
        return -EINVAL;
    if ( !v )
        return -ENOENT;

    vpmu_hold_vcpu(v);
    status = vpmu_vcpu_control(v->arch.vpmu->state, arg->actions, &arg->mask,
                               arg->value);
    vpmu_resume_vcpu(v);

    return vpmu_errno(status);
}

static int domain_command(struct xen_vpmu_op *op)
{
    unsigned int domctl = op->cmd == XEN_VPMU_get_vcpu_stats
                              ? XEN_DOMCTL_getvcpuinfo
                              : XEN_DOMCTL_setvcpucontext;
    /* The reference comes first in each of these commands. */
    struct domain *d = vpmu_lock_domain(&op->u.domain.ref, domctl);
    int rc = 0;

    if ( IS_ERR(d) )
        return (int)PTR_ERR(d);

    if ( !domain_has_vpmu(d) )
        rc = -ENXIO;
    else if ( op->cmd == XEN_VPMU_set_domain )
        rc = set_domain(d, &op->u.domain);
    else if ( op->cmd == XEN_VPMU_release_domain )
        release_domain(d);
    else if ( op->cmd == XEN_VPMU_get_vcpu_stats )
        rc = get_vcpu_stats(d, &op->u.stats);
    else
        rc = control_counters(d, &op->u.counters);

    rcu_unlock_domain(d);

    return rc;
}

static int dispatch(struct xen_vpmu_op *op)
{
    struct xen_vpmu_assignment *assignment = &op->u.assignment;

    switch ( op->cmd )
    {
    case XEN_VPMU_get_info:
        get_info(&op->u.info);
        return 0;

    case XEN_VPMU_set_assignment:
    case XEN_VPMU_set_direct_assignment:
        return set_assignment(assignment,
                              op->cmd == XEN_VPMU_set_direct_assignment);

    case XEN_VPMU_clear_assignment:
        return vpmu_assignment_clear(assignment->uuid);

    case XEN_VPMU_get_assignment:
        return export_assignment(assignment,
                                 vpmu_assignment_get(assignment->uuid));

    case XEN_VPMU_next_assignment:
        return export_assignment(assignment,
                                 vpmu_assignment_next(assignment->uuid));

    case XEN_VPMU_next_domain:
        return next_domain(&op->u.domain);

    case XEN_VPMU_set_domain:
    case XEN_VPMU_release_domain:
    case XEN_VPMU_get_vcpu_stats:
    case XEN_VPMU_counters:
        return domain_command(op);

    case XEN_VPMU_sampler_start ... XEN_VPMU_sampler_ring:
        return vpmu_sampler_command(op);

    case XEN_VPMU_next_usage:
        return vpmu_next_usage(&op->u.usage);

    case XEN_VPMU_break_set ... XEN_VPMU_break_clear:
        return vpmu_break_command(op->cmd, &op->u.breakpoint);

    default:
        return -EOPNOTSUPP;
    }
}

long do_xenpmu_op(unsigned int cmd, XEN_GUEST_HANDLE_PARAM(void) arg)
{
    struct xen_vpmu_op op;
    int rc;

    /* The other commands are x86's. */
    if ( cmd != XENPMU_vpmu_control )
        return -ENOSYS;

    if ( !is_control_domain(current->domain) ||
         xsm_sysctl(XSM_PRIV, XEN_SYSCTL_perfc_op) )
        return -EPERM;

    /* The version comes first, since another's structure may be shorter. */
    if ( copy_from_guest(&op.version, arg, 1) )
        return -EFAULT;

    if ( op.version != XEN_VPMU_VERSION )
    {
        op.version = XEN_VPMU_VERSION;
        return copy_to_guest(arg, &op.version, 1) ? -EFAULT : -EACCES;
    }

    /* Writing it straight back finds a read-only buffer before any change. */
    if ( copy_from_guest(&op, arg, 1) || copy_to_guest(arg, &op, 1) )
        return -EFAULT;

    if ( !vpmu_host )
        return -ENODEV;

    if ( !domctl_lock_acquire() )
        return (long)hypercall_create_continuation(__HYPERVISOR_xenpmu_op, "ih",
                                                   cmd, arg);

    rc = dispatch(&op);
    domctl_lock_release();

    return rc ?: (copy_to_guest(arg, &op, 1) ? -EFAULT : 0);
}
