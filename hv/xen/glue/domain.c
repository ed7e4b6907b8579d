/* SPDX-License-Identifier: GPL-2.0-only */
/* Gives a domain its PMU, and takes it back. */
#include <xen/sched.h>
#include <xen/xmalloc.h>

#include <asm/vgic.h>

#include "private.h"

int vpmu_domain_enable(struct domain *d, const struct vpmu_policy *policy,
                       bool direct)
{
    struct domain_vpmu *vpmu = xzalloc(struct domain_vpmu);

    if ( !vpmu )
        return -ENOMEM;

    if ( !vgic_reserve_virq(d, GUEST_VPMU_PPI) )
    {
        xfree(vpmu);
        return -EBUSY;
    }

    vpmu->policy = *policy;
    vpmu->direct = direct;
    d->arch.vpmu = vpmu;

    return 0;
}

int vpmu_domain_create(struct domain *d,
                       const struct xen_domctl_createdomain *config)
{
    const struct vpmu_assignment *assigned =
        vpmu_assignment_get(config->handle);
    int rc = vpmu_watch_create(d);

    if ( rc )
        return rc;

    if ( assigned )
        return vpmu_domain_enable(d, &assigned->policy, assigned->direct);

    /*
     * Without the virtual PMU this flag hands over the hardware, which would
     * now show the domain other guests' counts.  It gets as many, but its own.
     */
    if ( vpmu_host && (config->flags & XEN_DOMCTL_CDF_vpmu) )
    {
        const struct vpmu_policy all = {.counters = vpmu_host->counters,
                                        .physical = vpmu_host->counters};

        return vpmu_domain_enable(d, &all, false);
    }

    return 0;
}

void vpmu_domain_destroy(struct domain *d)
{
    XFREE(d->arch.vpmu);
    XFREE(d->arch.watch);
}
