/* SPDX-License-Identifier: GPL-2.0-only */
/* The policies that wait for their domains to be created, by UUID. */
#include <xen/list.h>
#include <xen/xmalloc.h>

#include <public/arch-arm/vpmu-control.h>

#include "private.h"

struct assignment {
    struct list_head list;
    xen_domain_handle_t uuid;
    struct vpmu_policy policy;
};

static LIST_HEAD(assignments);
static unsigned int nr_assignments;

static int compare(const xen_domain_handle_t a, const xen_domain_handle_t b)
{
    return memcmp(a, b, sizeof(xen_domain_handle_t));
}

static struct assignment *find(const xen_domain_handle_t uuid)
{
    struct assignment *a;

    list_for_each_entry (a, &assignments, list)
        if ( compare(a->uuid, uuid) == 0 )
            return a;

    return NULL;
}

const struct vpmu_policy *vpmu_assignment_get(const xen_domain_handle_t uuid)
{
    const struct assignment *a = find(uuid);

    return a ? &a->policy : NULL;
}

/* Moves @uuid on to the next one above it that has an assignment. */
const struct vpmu_policy *vpmu_assignment_next(xen_domain_handle_t uuid)
{
    const struct assignment *a, *next = NULL;

    list_for_each_entry (a, &assignments, list)
        if ( compare(a->uuid, uuid) > 0 &&
             (!next || compare(a->uuid, next->uuid) < 0) )
            next = a;

    if ( !next )
        return NULL;

    memcpy(uuid, next->uuid, sizeof(next->uuid));

    return &next->policy;
}

int vpmu_assignment_set(const xen_domain_handle_t uuid,
                        const struct vpmu_policy *policy)
{
    static const xen_domain_handle_t nil;
    struct assignment *a = find(uuid);

    /* Every domain that was not given a UUID has this one. */
    if ( compare(uuid, nil) == 0 )
        return -EINVAL;

    if ( !a )
    {
        if ( nr_assignments == XEN_VPMU_MAX_ASSIGNMENTS )
            return -ENOSPC;

        a = xzalloc(struct assignment);
        if ( !a )
            return -ENOMEM;

        memcpy(a->uuid, uuid, sizeof(a->uuid));
        list_add(&a->list, &assignments);
        nr_assignments++;
    }

    a->policy = *policy;

    return 0;
}

int vpmu_assignment_clear(const xen_domain_handle_t uuid)
{
    struct assignment *a = find(uuid);

    if ( !a )
        return -ENOENT;

    list_del(&a->list);
    nr_assignments--;
    xfree(a);

    return 0;
}
