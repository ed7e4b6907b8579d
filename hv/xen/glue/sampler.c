/* SPDX-License-Identifier: GPL-2.0-only */
/* The host-wide sampler's owner, and its rings. */
#include <xen/cpu.h>
#include <xen/err.h>
#include <xen/init.h>
#include <xen/mm.h>
#include <xen/nospec.h>
#include <xen/smp.h>
#include <xen/time.h>
#include <xsm/xsm.h>

#include <public/xenoprof.h>

#include "private.h"

/* 512 KiB holds a second of samples at 10 kHz, without call chains. */
#define RING_ORDER (19 - PAGE_SHIFT)
#define RING_BYTES (PAGE_SIZE << RING_ORDER)

/* A ring outlasts its session for as long as the control domain maps it. */
static struct cpu_ring {
    struct vpmu_ring *header;
    uint64_t *words;
    struct vpmu_sampler_stats stats; /* Kept here when the CPU goes offline. */
    bool running;
} rings[NR_CPUS];

/* For all of these.  The CPUs read the first two while the sampler runs. */
static DEFINE_SPINLOCK(sampler_lock);
struct vpmu_sampling __read_mostly vpmu_sampling;
uint32_t __read_mostly vpmu_sampled_serial;
static unsigned int state = XEN_VPMU_SAMPLER_FREE;
static uint64_t token;
static struct xen_vpmu_owner owner;
static s_time_t lease_ends;
/* Ends the lease; and while the sampler is free, retries free_rings(). */
static struct timer lease_timer;

static int allocate_rings(void)
{
    unsigned int cpu;

    for_each_online_cpu (cpu)
    {
        struct cpu_ring *ring = &rings[cpu];

        ring->header = ring->header ?: vpmu_share_pages(0, true);
        ring->words = ring->words ?: vpmu_share_pages(RING_ORDER, false);
        if ( !ring->header || !ring->words )
            return -ENOMEM;
    }

    return 0;
}

/* Xen is not told when a mapping goes, so it looks again until all have. */
static void free_rings(void)
{
    bool mapped = false;
    unsigned int cpu;

    for ( cpu = 0; cpu < nr_cpu_ids; cpu++ )
    {
        struct cpu_ring *ring = &rings[cpu];

        ring->header = vpmu_unshare_pages(ring->header, 0);
        ring->words = vpmu_unshare_pages(ring->words, RING_ORDER);
        mapped |= ring->header || ring->words;
    }

    if ( mapped )
        set_timer(&lease_timer, NOW() + SECONDS(1));
}

static void start_local(void *unused)
{
    struct cpu_ring *ring = &rings[smp_processor_id()];
    struct vpmu_cpu *cpu = this_cpu(vpmu_cpu);
    unsigned long flags;

    if ( !cpu || !ring->header || !ring->words )
        return;

    local_irq_save(flags);

    ring->running = true;
    vpmu_sampler_start(cpu, &vpmu_sampling, ring->header, ring->words,
                       RING_BYTES / sizeof(*ring->words));
    if ( vpmu_sampled_serial )
        vpmu_watch_again();
    else
        vpmu_sampler_suspend(cpu, false);

    local_irq_restore(flags);
}

static void report_local(void *stop)
{
    struct cpu_ring *ring = &rings[smp_processor_id()];
    unsigned long flags;

    if ( !ring->running )
        return;

    local_irq_save(flags);

    vpmu_sampler_get_stats(this_cpu(vpmu_cpu), &ring->stats);
    if ( stop )
    {
        vpmu_sampler_stop(this_cpu(vpmu_cpu));
        ring->running = false;
    }

    local_irq_restore(flags);
}

void vpmu_sampler_stop_local(void *unused)
{
    report_local(rings);
}

static void stop(void)
{
    if ( state != XEN_VPMU_SAMPLER_RUNNING )
        return;

    on_each_cpu(vpmu_sampler_stop_local, NULL, 1);
    clear_bit(WATCH_SAMPLER, &vpmu_watches);
    state = XEN_VPMU_SAMPLER_STOPPED;
}

static void release(void)
{
    stop();
    stop_timer(&lease_timer);
    state = XEN_VPMU_SAMPLER_FREE;
    free_rings();
}

static void end_lease(void *unused)
{
    spin_lock(&sampler_lock);
    if ( state == XEN_VPMU_SAMPLER_FREE || NOW() >= lease_ends )
        release();
    spin_unlock(&sampler_lock);
}

void __init vpmu_sampler_init(void)
{
    init_timer(&lease_timer, end_lease, NULL, 0);
}

static bool is_owner(uint64_t candidate)
{
    return state != XEN_VPMU_SAMPLER_FREE && candidate == token;
}

static void renew_lease(void)
{
    lease_ends = NOW() + SECONDS(XEN_VPMU_LEASE_SECONDS);
    set_timer(&lease_timer, lease_ends);
}

/* 0 for the whole host. */
static int find_serial(const struct xen_vpmu_sampler *arg, uint32_t *serial)
{
    struct domain *d;

    *serial = 0;
    if ( !(arg->flags & XEN_VPMU_SAMPLER_ONE_DOMAIN) )
        return 0;

    d = vpmu_lock_domain(&arg->domain, XEN_DOMCTL_getvcpucontext);
    if ( IS_ERR(d) )
        return (int)PTR_ERR(d);

    *serial = d->arch.watch->serial;
    rcu_unlock_domain(d);

    return 0;
}

static int start_sampler(struct xen_vpmu_sampler *arg)
{
    const struct vpmu_sampling sampling = {
        .period = arg->period,
        .frequency = arg->frequency,
        .event = arg->event,
        .modes = arg->modes,
        .call_chains = arg->flags & XEN_VPMU_SAMPLER_CALL_CHAINS,
        .cycles_hz = vpmu_cycles_hz,
    };
    unsigned int cpu;
    uint32_t serial;
    int rc;

    /* It shows every domain's addresses, as xenoprof does. */
    if ( xsm_profile(XSM_HOOK, current->domain, XENOPROF_start) )
        return -EPERM;

    if ( arg->flags >= XEN_VPMU_SAMPLER_ONE_DOMAIN << 1 ||
         !IS_ZERO(arg->domain.pad) )
        return -EINVAL;

    rc = vpmu_errno(vpmu_arm_check_sampling(vpmu_host, &sampling))
             ?: find_serial(arg, &serial);
    if ( rc )
        return rc;

    if ( state != XEN_VPMU_SAMPLER_FREE && !is_owner(arg->token) )
        return -EBUSY;

    rc = allocate_rings();
    if ( rc )
    {
        if ( state == XEN_VPMU_SAMPLER_FREE )
            free_rings();
        return rc;
    }

    stop();

    for ( cpu = 0; cpu < nr_cpu_ids; cpu++ )
    {
        rings[cpu].stats = (struct vpmu_sampler_stats){};
        /* A CPU that is offline now must not show its last samples again. */
        if ( rings[cpu].header )
            rings[cpu].header->version = 0;
    }

    vpmu_sampling = sampling;
    vpmu_sampled_serial = serial;
    if ( serial )
        set_bit(WATCH_SAMPLER, &vpmu_watches);
    on_each_cpu(start_local, NULL, 1);

    state = XEN_VPMU_SAMPLER_RUNNING;
    owner = arg->owner;
    arg->token = ++token;
    renew_lease();

    return 0;
}

static void get_status(struct xen_vpmu_sampler_status *arg)
{
    unsigned int cpu;

    if ( is_owner(arg->token) )
        renew_lease();

    if ( state == XEN_VPMU_SAMPLER_RUNNING )
        on_each_cpu(report_local, NULL, 1);

    *arg = (struct xen_vpmu_sampler_status){
        .token = token,
        .now = get_cycles(),
        .clock_hz = vpmu_host->core.clock_hz,
        .cycles_hz = vpmu_cycles_hz,
        .state = state,
        .nr_cpu_ids = nr_cpu_ids,
        .owner = owner,
    };

    for ( cpu = 0; cpu < nr_cpu_ids; cpu++ )
    {
        arg->taken += rings[cpu].stats.taken;
        arg->lost += rings[cpu].stats.lost;
        arg->spurious += rings[cpu].stats.spurious;
    }
}

static int get_ring(struct xen_vpmu_sampler_ring *arg)
{
    const struct cpu_ring *ring;

    if ( state == XEN_VPMU_SAMPLER_FREE || arg->cpu >= nr_cpu_ids )
        return -ENOENT;

    ring = &rings[array_index_nospec(arg->cpu, nr_cpu_ids)];
    if ( !ring->header || !ring->words || !ring->header->version )
        return -ENOENT;

    arg->data_frames = 1U << RING_ORDER;
    arg->header_frame = virt_to_mfn(ring->header);
    arg->first_data_frame = virt_to_mfn(ring->words);

    return 0;
}

static int owners_command(unsigned int cmd, uint64_t candidate)
{
    if ( !is_owner(candidate) )
        return -ENXIO;

    if ( cmd == XEN_VPMU_sampler_stop )
    {
        stop();
        renew_lease();
    }
    else if ( state == XEN_VPMU_SAMPLER_RUNNING )
        return -EBUSY;
    else
        release();

    return 0;
}

int vpmu_sampler_command(struct xen_vpmu_op *op)
{
    int rc = 0;

    spin_lock(&sampler_lock);

    if ( op->cmd == XEN_VPMU_sampler_start )
        rc = start_sampler(&op->u.sampler);
    else if ( op->cmd == XEN_VPMU_sampler_status )
        get_status(&op->u.sampler_status);
    else if ( op->cmd == XEN_VPMU_sampler_ring )
        rc = get_ring(&op->u.sampler_ring);
    else
        rc = owners_command(op->cmd, op->u.sampler.token);

    spin_unlock(&sampler_lock);

    return rc;
}
