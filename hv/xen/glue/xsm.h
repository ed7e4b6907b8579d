/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The XSM hooks that security fixes have changed within Xen 4.17.
 *
 * Distributions backport such fixes, so a hook's type chooses how it is called,
 * and not Xen's version.  A form that is not listed does not compile.
 */
#ifndef __ARM_VPMU_XSM_H__
#define __ARM_VPMU_XSM_H__

#include <xsm/xsm.h>

typedef int sysctl_by_number_t(xsm_default_t, int);
/* Since XSA-499. */
typedef int sysctl_by_op_t(xsm_default_t, const struct xen_sysctl *);

typedef int domctl_by_number_t(xsm_default_t, struct domain *, int);
/* Since 4.17.5.  The last is the label of a domain that is being created. */
typedef int domctl_with_label_t(xsm_default_t, struct domain *, unsigned int,
                                uint32_t);
/* Since XSA-492. */
typedef int domctl_by_op_t(xsm_default_t, struct domain *, struct xen_domctl *);

/* A case of _Generic.  Those that are not chosen must compile too. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define FORM(hook, type, ...)                                                  \
    type * : _Generic(hook, type * : (hook), default : (type *)0)(__VA_ARGS__)
/* NOLINTEND(bugprone-macro-parentheses) */

/* In these two, @cmd must be one for which FLASK reads no argument. */

static inline bool may_sysctl(unsigned int cmd)
{
    const struct xen_sysctl __maybe_unused op = {.cmd = cmd};

    return !_Generic(xsm_sysctl,
                     FORM(xsm_sysctl, sysctl_by_number_t, XSM_PRIV, cmd),
                     FORM(xsm_sysctl, sysctl_by_op_t, XSM_PRIV, &op));
}

static inline bool may_domctl(struct domain *d, unsigned int cmd)
{
    struct xen_domctl __maybe_unused op = {.cmd = cmd, .domain = d->domain_id};

    return !_Generic(
        xsm_domctl, FORM(xsm_domctl, domctl_by_number_t, XSM_OTHER, d, cmd),
        FORM(xsm_domctl, domctl_with_label_t, XSM_OTHER, d, cmd, 0),
        FORM(xsm_domctl, domctl_by_op_t, XSM_OTHER, d, &op));
}

/*
 * Without XSM the control domain may see any domain.  The hook then links only
 * if it is passed its own default action, which XSA-492 changed.
 */
static inline bool may_see(struct domain *d)
{
    return !IS_ENABLED(CONFIG_XSM) || !xsm_getdomaininfo(XSM_XS_PRIV, d);
}

#endif /* __ARM_VPMU_XSM_H__ */
