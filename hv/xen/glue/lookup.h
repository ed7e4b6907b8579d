/* SPDX-License-Identifier: GPL-2.0-only */
/* What the control hypercall's commands share. */
#ifndef __ARM_VPMU_LOOKUP_H__
#define __ARM_VPMU_LOOKUP_H__

#include "host.h"

#define IS_ZERO(array) (!memchr_inv(array, 0, sizeof(array)))

/*
 * Returns an RCU-locked domain, or an ERR_PTR().  XSM must allow the caller
 * @domctl on it: the XEN_DOMCTL_* that is most like what will be done.
 */
struct domain *vpmu_lock_domain(const struct xen_vpmu_domain_ref *ref,
                                unsigned int domctl);
/*
 * The same for the lowest id at or above ref->domid that the caller may see,
 * with which it fills @ref.
 */
struct domain *vpmu_lock_next_domain(struct xen_vpmu_domain_ref *ref);

#endif /* __ARM_VPMU_LOOKUP_H__ */
