/* SPDX-License-Identifier: GPL-2.0-only */
/* Starts and stops the host's measurements of a domain as it comes and goes. */
#include <xen/cpumask.h>
#include <xen/smp.h>
#include <xen/xmalloc.h>

#include "private.h"

unsigned long __read_mostly vpmu_watches;

static DEFINE_PER_CPU(bool, counting_usage);
static DEFINE_PER_CPU(bool, alarm_set);

int vpmu_watch_create(struct domain *d)
{
    static atomic_t last_serial;
    struct domain_watch *watch;

    if ( !vpmu_host )
        return 0;

    watch = xzalloc(struct domain_watch);
    if ( !watch )
        return -ENOMEM;

    watch->serial = atomic_inc_return(&last_serial);
    spin_lock_init(&watch->lock);
    d->arch.watch = watch;
    vpmu_break_init(d);

    return 0;
}

void vpmu_watch_begin(struct vcpu *v)
{
    struct domain *d = v->domain;
    struct vpmu_cpu *cpu = this_cpu(vpmu_cpu);

    if ( !cpu || !d->arch.watch )
        return;

    v->arch.vpmu_watched = true;
    this_cpu(alarm_set) = vpmu_break_begin(d);

    if ( test_bit(WATCH_SAMPLER, &vpmu_watches) &&
         d->arch.watch->serial == vpmu_sampled_serial )
        vpmu_sampler_suspend(cpu, false);

    this_cpu(counting_usage) = test_bit(WATCH_USAGE, &vpmu_watches);
    if ( this_cpu(counting_usage) )
        vpmu_usage_start(cpu);
}

void vpmu_watch_end(struct vcpu *v)
{
    struct domain *d = v->domain;
    struct domain_watch *watch = d->arch.watch;
    struct vpmu_cpu *cpu = this_cpu(vpmu_cpu);

    v->arch.vpmu_watched = false;

    if ( this_cpu(counting_usage) )
    {
        spin_lock(&watch->lock);
        vpmu_usage_stop(cpu, &watch->usage);
        spin_unlock(&watch->lock);
    }

    if ( test_bit(WATCH_SAMPLER, &vpmu_watches) )
        vpmu_sampler_suspend(cpu, true);

    if ( this_cpu(alarm_set) )
        vpmu_break_end(d);
}

void vpmu_watch_again(void)
{
    if ( current->arch.vpmu_watched )
        vpmu_watch_end(current);

    vpmu_watch_begin(current);
}

static void sync_local(void *unused)
{
    unsigned long flags;

    local_irq_save(flags);
    vpmu_watch_again();
    local_irq_restore(flags);
}

void vpmu_watch_sync(const struct domain *d)
{
    const struct vcpu *v;
    cpumask_t cpus;

    if ( !d )
        return on_each_cpu(sync_local, NULL, 1);

    cpumask_clear(&cpus);
    for_each_vcpu (d, v)
        if ( v->is_running )
            cpumask_set_cpu(v->processor, &cpus);

    on_selected_cpus(&cpus, sync_local, NULL, 1);
}
