/* SPDX-License-Identifier: GPL-2.0-only */
/* Each domain's cycles and instructions, counted while somebody is reading. */
#include <xen/err.h>
#include <xen/init.h>
#include <xen/time.h>

#include "private.h"

static DEFINE_SPINLOCK(usage_lock);
static struct timer expiry_timer;
static s_time_t expires;

static void expire(void *unused)
{
    spin_lock(&usage_lock);
    if ( NOW() >= expires && test_and_clear_bit(WATCH_USAGE, &vpmu_watches) )
        vpmu_watch_sync(NULL);
    spin_unlock(&usage_lock);
}

void __init vpmu_usage_init(void)
{
    init_timer(&expiry_timer, expire, NULL, 0);
}

static void keep_counting(s_time_t duration)
{
    spin_lock(&usage_lock);
    expires = max(expires, NOW() + duration);
    set_timer(&expiry_timer, expires);
    if ( !test_and_set_bit(WATCH_USAGE, &vpmu_watches) )
        vpmu_watch_sync(NULL);
    spin_unlock(&usage_lock);
}

int vpmu_next_usage(struct xen_vpmu_usage *arg)
{
    struct domain_watch *watch;
    struct vpmu_usage usage;
    struct domain *d;

    if ( !arg->keep_seconds || arg->keep_seconds > XEN_VPMU_MAX_KEEP_SECONDS )
        return -EINVAL;

    d = vpmu_lock_next_domain(&arg->ref);
    if ( IS_ERR(d) )
        return (int)PTR_ERR(d);

    keep_counting(SECONDS(arg->keep_seconds));
    vpmu_watch_sync(d);

    watch = d->arch.watch;
    spin_lock_irq(&watch->lock);
    usage = watch->usage;
    spin_unlock_irq(&watch->lock);

    arg->serial = watch->serial;
    arg->now_ns = NOW();
    arg->running_ns = ticks_to_ns(usage.ticks);
    arg->cycles = usage.cycles;
    arg->instructions = usage.instructions;
    arg->cycles_ns = ticks_to_ns(usage.cycles_ticks);
    arg->instructions_ns = ticks_to_ns(usage.instructions_ticks);

    rcu_unlock_domain(d);

    return 0;
}
