/* SPDX-License-Identifier: GPL-2.0-only */
/* Gives a domain its PMU, and takes it back. */
#include <xen/sched.h>
#include <xen/xmalloc.h>

#include <asm/vgic.h>

#include "private.h"

int vpmu_domain_enable(struct domain *d, const struct vpmu_policy *policy,
                       const struct vpmu_filter *filter, bool direct)
{
    struct domain_vpmu *vpmu = xzalloc(struct domain_vpmu);
    unsigned int i;

    if ( !vpmu )
        return -ENOMEM;

    if ( !vgic_reserve_virq(d, GUEST_VPMU_PPI) )
    {
        xfree(vpmu);
        return -EBUSY;
    }

    vpmu->policy = *policy;
    vpmu->direct = direct;
    if ( filter )
        vpmu->filter = *filter;
    else
        vpmu->filter.set = vpmu_default_set(d);

    if ( vpmu_arm_open_events(vpmu_host, &vpmu->filter, &vpmu->open) )
        ASSERT_UNREACHABLE();

    for ( i = 0; i < ARRAY_SIZE(vpmu->hidden_at_boot); i++ )
        vpmu->hidden_at_boot[i] =
            ~vpmu->open.words[(i < 2 ? 0 : 0x4000 / 32) + i % 2];

    d->arch.vpmu = vpmu;

    return 0;
}

int vpmu_domain_create(struct domain *d,
                       const struct xen_domctl_createdomain *config)
{
    const struct vpmu_assignment *assigned =
        vpmu_assignment_get(config->handle);
    bool asks = config->flags & XEN_DOMCTL_CDF_vpmu;
    int rc = vpmu_watch_create(d);

    if ( rc )
        return rc;

    if ( assigned )
        return vpmu_domain_enable(d, &assigned->policy, &assigned->filter,
                                  assigned->direct);

    /*
     * Without the virtual PMU this flag hands over the hardware, which would
     * now show the domain other guests' counts.  It gets as many, but its own.
     */
    if ( vpmu_host && asks && !vpmu_assignment_withdrawn(config->handle) )
    {
        const struct vpmu_policy all = {.counters = vpmu_host->counters,
                                        .physical = vpmu_host->counters};

        return vpmu_domain_enable(d, &all, NULL, false);
    }

    return 0;
}

void vpmu_domain_destroy(struct domain *d)
{
    if ( d->arch.watch )
        kill_timer(&d->arch.watch->breakpoint.lease);

    XFREE(d->arch.vpmu);
    XFREE(d->arch.watch);
}
