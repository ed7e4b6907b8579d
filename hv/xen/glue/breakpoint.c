/* SPDX-License-Identifier: GPL-2.0-only */
/* Pauses a domain once it has caused a number of events. */
#include <xen/err.h>
#include <xen/time.h>

#include "private.h"

/*
 * vCPUs that run at once learn of each other's events only when an alarm ends.
 * Alarms are short enough that all of them together hold back one such part.
 */
#define PARTS 256

/* Called with the lock held. */
static bool armed(struct domain_watch *watch)
{
    if ( watch->breakpoint.state == XEN_VPMU_BREAK_ARMED &&
         NOW() > watch->breakpoint.expires )
        watch->breakpoint.state = XEN_VPMU_BREAK_NONE;

    return watch->breakpoint.state == XEN_VPMU_BREAK_ARMED;
}

bool vpmu_break_begin(struct domain *d)
{
    struct domain_watch *watch = d->arch.watch;
    bool needed;

    spin_lock(&watch->lock);

    needed = d->arch.may_break = armed(watch);
    if ( needed )
    {
        uint64_t after = watch->breakpoint.after;
        uint64_t most =
            d->max_vcpus > 1 ? after / PARTS / d->max_vcpus + 1 : after;

        vpmu_alarm_start(this_cpu(vpmu_cpu), watch->breakpoint.event,
                         watch->breakpoint.modes,
                         min(most, after - watch->breakpoint.counted));
    }

    spin_unlock(&watch->lock);

    return needed;
}

void vpmu_break_end(struct domain *d)
{
    struct domain_watch *watch = d->arch.watch;
    uint64_t counted;
    bool whole = vpmu_alarm_stop(this_cpu(vpmu_cpu), &counted);
    bool hit = false;

    spin_lock(&watch->lock);

    watch->breakpoint.counted += counted;
    if ( armed(watch) )
    {
        hit = watch->breakpoint.counted >= watch->breakpoint.after;
        if ( hit )
            watch->breakpoint.state = XEN_VPMU_BREAK_HIT;
        else if ( !whole )
            watch->breakpoint.state = XEN_VPMU_BREAK_DISPLACED;
    }

    spin_unlock(&watch->lock);

    /* It fails only if the domain is paused 255 times over. */
    if ( hit )
        domain_pause_by_systemcontroller_nosync(d);
}

static bool leaves_room(struct domain *d, uint32_t event)
{
    struct vcpu *v;
    bool room = true;

    for_each_vcpu (d, v)
        if ( v->arch.vpmu )
        {
            vpmu_hold_vcpu(v);
            room &= vpmu_vcpu_leaves_room(v->arch.vpmu->state, event);
            vpmu_resume_vcpu(v);
        }

    return room;
}

static int set_break(struct domain *d, const struct xen_vpmu_break *arg)
{
    struct domain_watch *watch = d->arch.watch;
    int rc;

    if ( !arg->after || (int64_t)arg->after < 0 || arg->flags ||
         (arg->modes & BIT(VPMU_MODE_HYPERVISOR, U)) )
        return -EINVAL;

    rc = vpmu_errno(vpmu_arm_check_event(vpmu_host, arg->event, arg->modes));
    if ( rc )
        return rc;

    if ( d == current->domain )
        return -EDEADLK;

    spin_lock_irq(&watch->lock);
    rc = armed(watch) ? -EBUSY : 0;
    spin_unlock_irq(&watch->lock);

    if ( rc || !leaves_room(d, arg->event) )
        return rc ?: -ENOSPC;

    /* No alarm of an earlier breakpoint may add to this one. */
    vpmu_watch_sync(NULL);

    spin_lock_irq(&watch->lock);
    watch->breakpoint.after = arg->after;
    watch->breakpoint.counted = 0;
    watch->breakpoint.expires = NOW() + SECONDS(XEN_VPMU_LEASE_SECONDS);
    watch->breakpoint.event = arg->event;
    watch->breakpoint.modes = arg->modes;
    watch->breakpoint.state = XEN_VPMU_BREAK_ARMED;
    d->arch.may_break = true;
    spin_unlock_irq(&watch->lock);

    vpmu_watch_sync(NULL);

    return 0;
}

static int read_break(struct domain *d, struct xen_vpmu_break *arg, bool clear)
{
    struct domain_watch *watch = d->arch.watch;

    if ( arg->flags & ~(clear ? XEN_VPMU_BREAK_UNPAUSE : 0) )
        return -EINVAL;

    vpmu_watch_sync(d);

    spin_lock_irq(&watch->lock);
    if ( armed(watch) )
        watch->breakpoint.expires = NOW() + SECONDS(XEN_VPMU_LEASE_SECONDS);
    arg->after = watch->breakpoint.after;
    arg->counted = watch->breakpoint.counted;
    arg->event = watch->breakpoint.event;
    arg->modes = watch->breakpoint.modes;
    arg->state = watch->breakpoint.state;
    if ( clear )
        watch->breakpoint.state = XEN_VPMU_BREAK_NONE;
    spin_unlock_irq(&watch->lock);

    if ( !clear )
        return 0;

    /* This also waits for a CPU that has seen the hit to pause the domain. */
    vpmu_watch_sync(NULL);

    if ( arg->state == XEN_VPMU_BREAK_HIT && arg->flags )
        domain_unpause_by_systemcontroller(d);

    return 0;
}

int vpmu_break_command(unsigned int cmd, struct xen_vpmu_break *arg)
{
    /* Whoever may set a breakpoint must be able to remove it. */
    unsigned int domctl = arg->flags & XEN_VPMU_BREAK_UNPAUSE
                              ? XEN_DOMCTL_unpausedomain
                              : XEN_DOMCTL_pausedomain;
    struct domain *d = vpmu_lock_domain(&arg->ref, domctl);
    int rc;

    if ( IS_ERR(d) )
        return (int)PTR_ERR(d);

    rc = cmd == XEN_VPMU_break_set
             ? set_break(d, arg)
             : read_break(d, arg, cmd == XEN_VPMU_break_clear);
    rcu_unlock_domain(d);

    return rc;
}
