/* SPDX-License-Identifier: GPL-2.0-only */
/* The policies that wait for their domains to be created, by UUID. */
#include <xen/err.h>
#include <xen/list.h>
#include <xen/xmalloc.h>

#include <public/arch-arm/vpmu-control.h>

#include "private.h"

static LIST_HEAD(assignments);
static unsigned int nr_assignments;

static int compare(const xen_domain_handle_t a, const xen_domain_handle_t b)
{
    return memcmp(a, b, sizeof(xen_domain_handle_t));
}

static struct vpmu_assignment *find(const xen_domain_handle_t uuid)
{
    struct vpmu_assignment *a;

    list_for_each_entry (a, &assignments, list)
        if ( compare(a->uuid, uuid) == 0 )
            return a;

    return NULL;
}

/* Whether a domain with this UUID exists, and asked for a PMU itself. */
static bool domain_asks(const xen_domain_handle_t uuid)
{
    const struct domain *d;
    bool asks = false;

    rcu_read_lock(&domlist_read_lock);
    for_each_domain (d)
        asks |=
            compare(d->handle, uuid) == 0 && (d->options & XEN_DOMCTL_CDF_vpmu);
    rcu_read_unlock(&domlist_read_lock);

    return asks;
}

/* The oldest withdrawal whose domain has gone, or NULL. */
static struct vpmu_assignment *spare_entry(void)
{
    struct vpmu_assignment *a, *spare = NULL;

    list_for_each_entry (a, &assignments, list)
        if ( a->withdrawn && !domain_asks(a->uuid) )
            spare = a;

    return spare;
}

/* Returns @uuid's entry, which may be new, or an ERR_PTR(). */
static struct vpmu_assignment *find_or_add(const xen_domain_handle_t uuid)
{
    static const xen_domain_handle_t nil;
    struct vpmu_assignment *a = find(uuid);

    /* Every domain that was not given a UUID has this one. */
    if ( compare(uuid, nil) == 0 )
        return ERR_PTR(-EINVAL);

    if ( a )
        return a;

    if ( nr_assignments == XEN_VPMU_MAX_ASSIGNMENTS )
    {
        a = spare_entry();
        if ( !a )
            return ERR_PTR(-ENOSPC);

        list_del(&a->list);
    }
    else
    {
        a = xzalloc(struct vpmu_assignment);
        if ( !a )
            return ERR_PTR(-ENOMEM);

        nr_assignments++;
    }

    memcpy(a->uuid, uuid, sizeof(a->uuid));
    list_add(&a->list, &assignments);

    return a;
}

const struct vpmu_assignment *
vpmu_assignment_get(const xen_domain_handle_t uuid)
{
    const struct vpmu_assignment *a = find(uuid);

    return a && !a->withdrawn ? a : NULL;
}

const struct vpmu_assignment *
vpmu_assignment_next(const xen_domain_handle_t uuid)
{
    const struct vpmu_assignment *a, *next = NULL;

    list_for_each_entry (a, &assignments, list)
        if ( !a->withdrawn && compare(a->uuid, uuid) > 0 &&
             (!next || compare(a->uuid, next->uuid) < 0) )
            next = a;

    return next;
}

int vpmu_assignment_set(const xen_domain_handle_t uuid,
                        const struct vpmu_policy *policy,
                        const struct vpmu_filter *filter, bool direct)
{
    struct vpmu_assignment *a = find_or_add(uuid);

    if ( IS_ERR(a) )
        return (int)PTR_ERR(a);

    a->withdrawn = false;
    a->direct = direct;
    a->policy = *policy;
    a->filter = *filter;

    return 0;
}

int vpmu_assignment_clear(const xen_domain_handle_t uuid)
{
    struct vpmu_assignment *a = find(uuid);

    if ( !a )
        return -ENOENT;

    list_del(&a->list);
    nr_assignments--;
    xfree(a);

    return 0;
}

int vpmu_assignment_withdraw(const xen_domain_handle_t uuid)
{
    struct vpmu_assignment *a = find_or_add(uuid);

    if ( IS_ERR(a) )
        return (int)PTR_ERR(a);

    a->withdrawn = true;

    return 0;
}

bool vpmu_assignment_withdrawn(const xen_domain_handle_t uuid)
{
    const struct vpmu_assignment *a = find(uuid);

    return a && a->withdrawn;
}
