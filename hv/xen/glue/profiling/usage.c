/* SPDX-License-Identifier: GPL-2.0-only */
/* Each domain's cycles and instructions, counted while somebody is reading. */
#include <xen/init.h>
#include <xen/time.h>

#include "private.h"

static DEFINE_SPINLOCK(usage_lock);
static struct timer lease_timer;

static int carry_out(struct vpmu_usage_work work)
{
    if ( vpmu_usage_lease.on )
        set_bit(WATCH_USAGE, &vpmu_watches);
    else
        clear_bit(WATCH_USAGE, &vpmu_watches);

    if ( work.rewatch )
        vpmu_watch_sync(NULL);
    if ( work.timer )
        set_timer(&lease_timer, (s_time_t)work.timer);

    return vpmu_errno(work.status);
}

static void lease_timer_fn(void *unused)
{
    spin_lock(&usage_lock);
    carry_out(vpmu_usage_lease_timer(&vpmu_usage_lease, NOW()));
    spin_unlock(&usage_lock);
}

void __init vpmu_usage_init(void)
{
    init_timer(&lease_timer, lease_timer_fn, NULL, 0);
}

static void read_usage(struct domain *d, struct xen_vpmu_usage *arg)
{
    struct domain_watch *watch = d->arch.watch;
    struct vpmu_usage usage;

    vpmu_watch_sync(d);

    spin_lock_irq(&watch->lock);
    usage = watch->guest.usage;
    spin_unlock_irq(&watch->lock);

    arg->serial = watch->guest.serial;
    arg->now_ns = NOW();
    arg->running_ns = ticks_to_ns(usage.ticks);
    arg->cycles = usage.cycles;
    arg->instructions = usage.instructions;
    arg->cycles_ns = ticks_to_ns(usage.cycles_ticks);
    arg->instructions_ns = ticks_to_ns(usage.instructions_ticks);
}

int vpmu_next_usage(struct xen_vpmu_usage *arg)
{
    struct domain *d = vpmu_lock_next_domain(&arg->ref);
    int rc;

    if ( IS_ERR(d) )
        return (int)PTR_ERR(d);

    spin_lock(&usage_lock);
    rc = carry_out(
        vpmu_usage_lease_keep(&vpmu_usage_lease, arg->keep_seconds, NOW()));
    spin_unlock(&usage_lock);

    if ( !rc )
        read_usage(d, arg);

    rcu_unlock_domain(d);

    return rc;
}
