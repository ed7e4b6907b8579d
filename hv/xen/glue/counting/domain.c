/* SPDX-License-Identifier: GPL-2.0-only */
/* Decides which PMU a domain gets, and gives it that. */
#include <xen/xmalloc.h>

#include <public/arch-arm/vpmu-compatible.h>

#include "domain.h"

#define PART_CORTEX_A7 0xc07

struct vpmu_grant vpmu_scratch;

static struct vpmu_assignment *allocate_assignment(void)
{
    return xmalloc(struct vpmu_assignment);
}

static void free_assignment(struct vpmu_assignment *entry)
{
    xfree(entry);
}

static bool domain_asks(const xen_domain_handle_t uuid)
{
    const struct domain *d;
    bool asks = false;

    rcu_read_lock(&domlist_read_lock);
    for_each_domain (d)
        asks |= memcmp(d->handle, uuid, sizeof(d->handle)) == 0 &&
                (d->options & XEN_DOMCTL_CDF_vpmu);
    rcu_read_unlock(&domlist_read_lock);

    return asks;
}

struct vpmu_assignments vpmu_assignments = {
    .capacity = XEN_VPMU_MAX_ASSIGNMENTS,
    .allocate = allocate_assignment,
    .deallocate = free_assignment,
    .guest_asks = domain_asks,
};

enum vpmu_status vpmu_make_grant(const struct vpmu_policy *policy,
                                 const struct vpmu_filter *filter,
                                 const struct domain *d, bool direct)
{
    uint32_t set = d && !d->domain_id ? VPMU_EVENTS_ALL : VPMU_EVENTS_CORE;

    return vpmu_arm_make_grant(&vpmu_service, policy, filter, set, direct,
                               &vpmu_scratch);
}

int vpmu_domain_enable(struct domain *d, const struct vpmu_grant *grant)
{
    d->arch.vpmu = xzalloc(struct vpmu_arm_guest);
    if ( !d->arch.vpmu )
        return -ENOMEM;

    if ( !vgic_reserve_level_ppi(d, GUEST_VPMU_PPI, vpmu_resample) )
    {
        XFREE(d->arch.vpmu);
        return -EBUSY;
    }

    vpmu_arm_guest_init(d->arch.vpmu, vpmu_host, grant);

    return 0;
}

int vpmu_counting_create(struct domain *d,
                         const struct xen_domctl_createdomain *config)
{
    const struct vpmu_grant *grant = NULL;

    /*
     * Without the virtual PMU this flag hands over the hardware, which would
     * now show the domain other guests' counts.  It gets as many, but its own.
     */
    if ( vpmu_host && (config->flags & XEN_DOMCTL_CDF_vpmu) )
    {
        const struct vpmu_policy all = {.counters = vpmu_host->counters,
                                        .physical = vpmu_host->counters};

        if ( vpmu_make_grant(&all, NULL, d, false) == VPMU_OK )
            grant = &vpmu_scratch;
    }

    grant = vpmu_assignments_decide(&vpmu_assignments, config->handle, grant);

    return grant ? vpmu_domain_enable(d, grant) : 0;
}

unsigned int vpmu_model(const struct domain *d)
{
    /* In AArch32, only PMSELR reaches the counters that the CPU lacks. */
    if ( IS_ENABLED(CONFIG_ARM_64) )
        return domain_grant(d)->policy.counters > vpmu_host->counters
                   ? XEN_ARM_VPMU_CORTEX_A7
                   : XEN_ARM_VPMU_V3;

    /* The only other core, Brahma-B15, has the Cortex-A15's events. */
    return MIDR_PARTNUM(vpmu_midr()) == PART_CORTEX_A7
               ? XEN_ARM_VPMU_CORTEX_A7
               : XEN_ARM_VPMU_CORTEX_A15;
}
