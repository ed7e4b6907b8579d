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
static bool armed(const struct domain_watch *watch)
{
    return watch->breakpoint.state == XEN_VPMU_BREAK_ARMED;
}

static void lease_ended(void *data)
{
    struct domain *d = data;
    struct domain_watch *watch = d->arch.watch;
    bool unpause = false;

    spin_lock_irq(&watch->lock);

    /* It may have been renewed since the timer fired. */
    if ( NOW() >= watch->breakpoint.expires &&
         (watch->breakpoint.owner || armed(watch)) )
    {
        unpause = watch->breakpoint.state == XEN_VPMU_BREAK_HIT;
        watch->breakpoint.state = XEN_VPMU_BREAK_NONE;
    }

    spin_unlock_irq(&watch->lock);

    if ( unpause )
        domain_unpause_by_systemcontroller(d);
}

/* Called with the lock held. */
static void renew_lease(struct domain_watch *watch)
{
    watch->breakpoint.expires =
        NOW() + SECONDS(watch->breakpoint.owner ? XEN_VPMU_BREAK_LEASE_SECONDS
                                                : XEN_VPMU_LEASE_SECONDS);
    set_timer(&watch->breakpoint.lease, watch->breakpoint.expires);
}

void vpmu_break_init(struct domain *d)
{
    init_timer(&d->arch.watch->breakpoint.lease, lease_ended, d,
               smp_processor_id());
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

    spin_lock(&watch->lock);

    watch->breakpoint.counted += counted;
    if ( armed(watch) && watch->breakpoint.counted >= watch->breakpoint.after )
    {
        /*
         * Under the lock, so that whoever sees the hit can undo its pause.  It
         * fails only if the domain is paused 255 times over.
         */
        watch->breakpoint.state = XEN_VPMU_BREAK_HIT;
        domain_pause_by_systemcontroller_nosync(d);
    }
    else if ( armed(watch) && !whole )
        watch->breakpoint.state = XEN_VPMU_BREAK_DISPLACED;

    spin_unlock(&watch->lock);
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

static int set_break(struct domain *d, const struct xen_vpmu_break *arg,
                     uint32_t owner)
{
    struct domain_watch *watch = d->arch.watch;
    int rc;

    if ( !arg->after || (int64_t)arg->after < 0 ||
         (arg->modes & BIT(VPMU_MODE_HYPERVISOR, U)) )
        return -EINVAL;

    rc = vpmu_errno(vpmu_arm_check_event(vpmu_host, arg->event, arg->modes));
    if ( rc )
        return rc;

    if ( d == current->domain )
        return -EDEADLK;

    spin_lock_irq(&watch->lock);
    if ( watch->breakpoint.owner
             ? watch->breakpoint.state != XEN_VPMU_BREAK_NONE
             : armed(watch) )
        rc = -EBUSY;
    spin_unlock_irq(&watch->lock);

    if ( rc || !leaves_room(d, arg->event) )
        return rc ?: -ENOSPC;

    /* No alarm of an earlier breakpoint may add to this one. */
    vpmu_watch_sync(NULL);

    spin_lock_irq(&watch->lock);
    watch->breakpoint.after = arg->after;
    watch->breakpoint.counted = 0;
    watch->breakpoint.owner = owner;
    watch->breakpoint.event = arg->event;
    watch->breakpoint.modes = arg->modes;
    watch->breakpoint.state = XEN_VPMU_BREAK_ARMED;
    d->arch.may_break = true;
    renew_lease(watch);
    spin_unlock_irq(&watch->lock);

    vpmu_watch_sync(NULL);

    return 0;
}

static void read_break(struct domain *d, struct xen_vpmu_break *arg,
                       uint32_t owner, bool clear)
{
    struct domain_watch *watch = d->arch.watch;
    bool mine;

    vpmu_watch_sync(d);

    spin_lock_irq(&watch->lock);
    arg->after = watch->breakpoint.after;
    arg->counted = watch->breakpoint.counted;
    arg->event = watch->breakpoint.event;
    arg->modes = watch->breakpoint.modes;
    arg->pauses = d->controller_pause_count;
    mine = owner == watch->breakpoint.owner;
    arg->state = mine || !owner ? watch->breakpoint.state : XEN_VPMU_BREAK_NONE;
    if ( mine && clear )
        watch->breakpoint.state = XEN_VPMU_BREAK_NONE;
    else if ( mine && arg->state != XEN_VPMU_BREAK_NONE )
        renew_lease(watch);
    spin_unlock_irq(&watch->lock);

    if ( clear )
        vpmu_watch_sync(NULL);

    if ( mine && arg->state == XEN_VPMU_BREAK_HIT &&
         (arg->flags & XEN_VPMU_BREAK_UNPAUSE) )
        domain_unpause_by_systemcontroller(d);
}

int vpmu_break_command(unsigned int cmd, struct xen_vpmu_break *arg)
{
    bool clear = cmd == XEN_VPMU_break_clear;
    bool owned = arg->flags & XEN_VPMU_BREAK_OWNED;
    uint32_t owner = owned ? arg->owner : 0;
    /* Whoever may set a breakpoint must be able to remove it. */
    unsigned int domctl = arg->flags & XEN_VPMU_BREAK_UNPAUSE
                              ? XEN_DOMCTL_unpausedomain
                              : XEN_DOMCTL_pausedomain;
    struct domain *d = vpmu_lock_domain(&arg->ref, domctl);
    int rc = 0;

    if ( IS_ERR(d) )
        return (int)PTR_ERR(d);

    if ( (owned && !owner) ||
         (arg->flags &
          ~(XEN_VPMU_BREAK_OWNED | (clear ? XEN_VPMU_BREAK_UNPAUSE : 0))) )
        rc = -EINVAL;
    else if ( cmd == XEN_VPMU_break_set )
        rc = set_break(d, arg, owner);
    else
        read_break(d, arg, owner, clear);

    rcu_unlock_domain(d);

    return rc;
}
