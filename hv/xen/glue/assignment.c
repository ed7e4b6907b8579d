/* SPDX-License-Identifier: GPL-2.0-only */
/* The policies that wait for their domains to be created, by UUID. */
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

const struct vpmu_assignment *
vpmu_assignment_get(const xen_domain_handle_t uuid)
{
    return find(uuid);
}

const struct vpmu_assignment *
vpmu_assignment_next(const xen_domain_handle_t uuid)
{
    const struct vpmu_assignment *a, *next = NULL;

    list_for_each_entry (a, &assignments, list)
        if ( compare(a->uuid, uuid) > 0 &&
             (!next || compare(a->uuid, next->uuid) < 0) )
            next = a;

    return next;
}

int vpmu_assignment_set(const xen_domain_handle_t uuid,
                        const struct vpmu_policy *policy, bool direct)
{
    static const xen_domain_handle_t nil;
    struct vpmu_assignment *a = find(uuid);

    /* Every domain that was not given a UUID has this one. */
    if ( compare(uuid, nil) == 0 )
        return -EINVAL;

    if ( !a )
    {
        if ( nr_assignments == XEN_VPMU_MAX_ASSIGNMENTS )
            return -ENOSPC;

        a = xzalloc(struct vpmu_assignment);
        if ( !a )
            return -ENOMEM;

        memcpy(a->uuid, uuid, sizeof(a->uuid));
        list_add(&a->list, &assignments);
        nr_assignments++;
    }

    a->policy = *policy;
    a->direct = direct;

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
