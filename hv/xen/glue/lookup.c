/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the control hypercall's commands share: finding a domain, and holding
 * its vCPUs.
 *
 * XSM is asked through the hooks of like operations, so that a policy needs no
 * new permission.  FLASK refuses with -EACCES, which here means a bad version.
 */
#include <xen/err.h>

#include "private.h"
#include "xsm.h"

bool vpmu_may_control(void)
{
    return is_control_domain(current->domain) &&
           may_sysctl(XEN_SYSCTL_perfc_op);
}

int vpmu_errno(enum vpmu_status status)
{
    switch ( status )
    {
    case VPMU_OK:
        return 0;
    case VPMU_ERROR_NO_SUCH_EVENT:
        return -ENOENT;
    case VPMU_ERROR_NO_SUCH_COUNTER:
    case VPMU_ERROR_BAD_PERIOD:
        return -ERANGE;
    case VPMU_ERROR_NO_DIRECT_MODE:
        return -EOPNOTSUPP;
    default:
        return -EINVAL;
    }
}

struct domain *vpmu_lock_domain(const struct xen_vpmu_domain_ref *ref,
                                unsigned int domctl)
{
    struct domain *d;
    int rc = 0;

    if ( !IS_ZERO(ref->pad) )
        return ERR_PTR(-EINVAL);

    d = rcu_lock_domain_by_id(ref->domid);
    if ( !d )
        return ERR_PTR(-ESRCH);

    if ( d->is_dying || memcmp(d->handle, ref->uuid, sizeof(d->handle)) != 0 )
        rc = -ESRCH;
    else if ( !may_domctl(d, domctl) )
        rc = -EPERM;

    if ( !rc )
        return d;

    rcu_unlock_domain(d);

    return ERR_PTR(rc);
}

struct domain *vpmu_lock_next_domain(struct xen_vpmu_domain_ref *ref)
{
    struct domain *d;

    rcu_read_lock(&domlist_read_lock);

    /* The list is in order of id. */
    for_each_domain (d)
        if ( d->domain_id >= ref->domid && !d->is_dying && may_see(d) )
        {
            rcu_lock_domain(d);
            *ref = (struct xen_vpmu_domain_ref){.domid = d->domain_id};
            memcpy(ref->uuid, d->handle, sizeof(d->handle));
            break;
        }

    rcu_read_unlock(&domlist_read_lock);

    return d ?: ERR_PTR(-ESRCH);
}

void vpmu_hold_vcpu(struct vcpu *v)
{
    if ( v != current )
    {
        /* It may have a grace first.  The domctl lock keeps holds apart. */
        v->arch.vpmu->being_held = true;
        vcpu_pause(v);
        v->arch.vpmu->being_held = false;
        return;
    }

    local_irq_disable();
    vpmu_unload(v);
    local_irq_enable();
}

void vpmu_resume_vcpu(struct vcpu *v)
{
    if ( v != current )
        return vcpu_unpause(v);

    local_irq_disable();
    vpmu_load(v);
    local_irq_enable();
}
