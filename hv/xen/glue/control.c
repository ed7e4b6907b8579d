/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The control hypercall.  It runs under the domctl lock, which keeps it apart
 * from the creation of domains and vCPUs, and lets it pause its caller's own.
 */
#include <xen/err.h>
#include <xen/guest_access.h>
#include <xen/hypercall.h>
#include <xen/time.h>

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
    BUILD_BUG_ON(sizeof(struct xen_vpmu_filter) != sizeof(struct vpmu_filter));
    BUILD_BUG_ON(XEN_VPMU_EVENTS_BASIC != VPMU_EVENTS_BASIC);
    BUILD_BUG_ON(XEN_VPMU_EVENTS_ALL != VPMU_EVENTS_ALL);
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
    if ( vpmu_ignores_absent )
        info->features |= XEN_VPMU_FEATURE_IGNORES_ABSENT;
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

static int vcpu_command(struct xen_vpmu_op *op)
{
    unsigned int domctl = op->cmd == XEN_VPMU_get_vcpu_stats
                              ? XEN_DOMCTL_getvcpuinfo
                              : XEN_DOMCTL_setvcpucontext;
    /* The reference comes first in each of these commands. */
    struct domain *d = vpmu_lock_domain(&op->u.domain.ref, domctl);
    int rc;

    if ( IS_ERR(d) )
        return (int)PTR_ERR(d);

    if ( !domain_has_vpmu(d) )
        rc = -ENXIO;
    else if ( op->cmd == XEN_VPMU_get_vcpu_stats )
        rc = get_vcpu_stats(d, &op->u.stats);
    else
        rc = control_counters(d, &op->u.counters);

    rcu_unlock_domain(d);

    return rc;
}

static int dispatch(struct xen_vpmu_op *op)
{
    switch ( op->cmd )
    {
    case XEN_VPMU_get_info:
        get_info(&op->u.info);
        return 0;

    case XEN_VPMU_get_vcpu_stats:
    case XEN_VPMU_counters:
        return vcpu_command(op);

    case XEN_VPMU_sampler_start ... XEN_VPMU_sampler_ring:
        return vpmu_sampler_command(op);

    case XEN_VPMU_next_usage:
        return vpmu_next_usage(&op->u.usage);

    case XEN_VPMU_break_set ... XEN_VPMU_break_clear:
        return vpmu_break_command(op->cmd, &op->u.breakpoint);

    default:
        return vpmu_policy_command(op, NULL);
    }
}

static int dispatch_with_filter(const struct xen_vpmu_op *op,
                                XEN_GUEST_HANDLE_PARAM(void) arg)
{
    /* Too large for the stack.  The domctl lock guards it. */
    static struct {
        struct xen_vpmu_op op;
        struct vpmu_filter filter;
    } whole;

    if ( copy_from_guest(&whole, arg, 1) || copy_to_guest(arg, &whole, 1) )
        return -EFAULT;

    whole.op = *op;

    return vpmu_policy_command(&whole.op, &whole.filter)
               ?: (copy_to_guest(arg, &whole, 1) ? -EFAULT : 0);
}

long do_xenpmu_op(unsigned int cmd, XEN_GUEST_HANDLE_PARAM(void) arg)
{
    struct xen_vpmu_op op;
    int rc;

    /* The other commands are x86's. */
    if ( cmd != XENPMU_vpmu_control )
        return -ENOSYS;

    if ( !vpmu_may_control() )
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

    if ( op.cmd & XEN_VPMU_WITH_FILTER )
        rc = dispatch_with_filter(&op, arg);
    else
        rc = dispatch(&op) ?: (copy_to_guest(arg, &op, 1) ? -EFAULT : 0);

    domctl_lock_release();

    return rc;
}
