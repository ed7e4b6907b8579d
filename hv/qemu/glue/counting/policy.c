/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The assignment: what the operator lets the guest count. */
#include "qemu/osdep.h"
#include "migration/vmstate.h"
#include "counting.h"

#define COMMANDS_VERSION 1

QEMU_BUILD_BUG_ON(VPMU_STATE_RELEASED != (int)VPMU_GUEST_RELEASED);

struct vpmu_guest vpmu_guest;

static void give_to_vcpus(void)
{
    FOR_EACH_VCPU (vcpu) {
        vpmu_check(vpmu_vcpu_set_policy(vcpu->pmu, &vpmu_guest.in_force.policy),
                   &error_abort);
    }
}

static bool apply(uint32_t state, const struct vpmu_policy *granted,
                  Error **errp)
{
    struct vpmu_vcpu *first = vpmu_host.vcpus->pmu;
    enum vpmu_status status = VPMU_OK;
    struct vpmu_guest next;
    struct vpmu_grant grant;

    vpmu_guest_init_model(&next, vpmu_host.model.counters);
    if (state != VPMU_GUEST_UNASSIGNED) {
        status = vpmu_grant_from_policy(&grant, granted, VPMU_EVENTS_ALL)
                     ?: vpmu_guest_assign(&next, &grant);
    }
    if (state == VPMU_GUEST_RELEASED) {
        vpmu_guest_release(&next);
    }
    if (status == VPMU_ERROR_TOO_MANY_COUNTERS) {
        error_setg(errp, "vpmu: counters must be from 1 to %u on %s",
                   vpmu_host.model.counters, vpmu_host.model.name);
        return false;
    }
    /* What one vCPU accepts, they all do. */
    status = status ?: vpmu_vcpu_set_policy(first, &next.in_force.policy);
    if (!vpmu_check(status, errp)) {
        return false;
    }
    vpmu_guest = next;
    give_to_vcpus();
    return true;
}

bool vpmu_assign(const VpmuPolicy *wanted, Error **errp)
{
    const uint16List *events = wanted->has_allow ? wanted->allow : wanted->deny;
    struct vpmu_policy granted = {
        .counters = wanted->counters,
        .physical = wanted->physical,
        .filter = wanted->has_allow ? VPMU_FILTER_ALLOW : VPMU_FILTER_DENY,
        .max_irq_rate = wanted->max_irq_rate,
    };

    if (wanted->has_physical && !wanted->physical) {
        return vpmu_check(VPMU_ERROR_BAD_SHARE, errp);
    }
    if (wanted->has_allow && wanted->has_deny) {
        error_setg(errp, "vpmu: give allow or deny, not both");
        return false;
    }
    for (; events; events = events->next) {
        if (granted.nr_events == VPMU_MAX_FILTER_EVENTS) {
            return vpmu_check(VPMU_ERROR_BAD_FILTER, errp);
        }
        granted.events[granted.nr_events++] = events->value;
    }
    return apply(VPMU_GUEST_ACTIVE, &granted, errp);
}

void qmp_vpmu_set_policy(VpmuPolicy *arg, Error **errp)
{
    VPMU_PAUSE_OR_RETURN(errp);
    vpmu_assign(arg, errp);
}

void qmp_vpmu_release(Error **errp)
{
    VPMU_PAUSE_OR_RETURN(errp);
    vpmu_guest_release(&vpmu_guest);
    give_to_vcpus();
}

static VpmuPolicy *describe(const struct vpmu_policy *granted)
{
    VpmuPolicy *policy = g_new0(VpmuPolicy, 1);
    bool allow = granted->filter == VPMU_FILTER_ALLOW;
    uint16List **tail = allow ? &policy->allow : &policy->deny;

    policy->counters = granted->counters;
    policy->has_physical = granted->physical != 0;
    policy->physical = granted->physical;
    policy->has_max_irq_rate = granted->max_irq_rate != 0;
    policy->max_irq_rate = granted->max_irq_rate;
    policy->has_allow = allow;
    policy->has_deny = !allow && granted->nr_events != 0;
    for (unsigned i = 0; i < granted->nr_events; i++) {
        QAPI_LIST_APPEND(tail, granted->events[i]);
    }
    return policy;
}

VpmuInfo *qmp_query_vpmu(Error **errp)
{
    VpmuInfo *info;

    VPMU_PAUSE_OR_RETURN(errp, NULL);
    info = g_new(VpmuInfo, 1);
    *info = (VpmuInfo){
        .version = COMMANDS_VERSION,
        .architecture = g_strdup(vpmu_host.model.architecture),
        .model = g_strdup(vpmu_host.model.name),
        .cpu_id = vpmu_host.model.cpu_id,
        .counters = vpmu_host.model.counters,
        .vcpus = vpmu_host.nr_vcpus,
        .default_irq_rate = VPMU_DEFAULT_IRQ_RATE,
        .max_irq_rate = VPMU_MAX_IRQ_RATE,
        .state = (VpmuState)vpmu_guest.state,
    };
    if (info->state != VPMU_STATE_NONE) {
        info->policy = describe(&vpmu_guest.granted);
    }
    return info;
}

static int copy_to_migrate(void *opaque)
{
    *(struct vpmu_guest *)opaque = vpmu_guest;
    return 0;
}

static int apply_migrated(void *opaque, int version_id)
{
    const struct vpmu_guest *arrived = opaque;
    Error *err = NULL;

    if (arrived->state > VPMU_GUEST_RELEASED) {
        error_setg(&err, "vpmu: the assignment is damaged");
    } else if (apply(arrived->state, &arrived->granted, &err)) {
        return 0;
    }
    error_report_err(err);
    return -EINVAL;
}

/* It travels, since libvirt starts the new QEMU with the old command line. */
static const VMStateDescription vmstate_assignment = {
    .name = "vpmu-assignment",
    .version_id = 1,
    .minimum_version_id = 1,
    .pre_save = copy_to_migrate,
    .post_load = apply_migrated,
    .fields =
        (const VMStateField[]){
            VMSTATE_UINT32(state, struct vpmu_guest),
            VMSTATE_UINT8(granted.counters, struct vpmu_guest),
            VMSTATE_UINT8(granted.physical, struct vpmu_guest),
            VMSTATE_UINT8(granted.filter, struct vpmu_guest),
            VMSTATE_UINT8(granted.nr_events, struct vpmu_guest),
            VMSTATE_UINT32(granted.max_irq_rate, struct vpmu_guest),
            VMSTATE_UINT16_ARRAY(granted.events, struct vpmu_guest,
                                 VPMU_MAX_FILTER_EVENTS),
            VMSTATE_END_OF_LIST() },
};

void vpmu_policy_init(void)
{
    /* A copy, since a stream may be damaged or end half-way. */
    static struct vpmu_guest in_transit;

    vpmu_guest_init_model(&vpmu_guest, vpmu_host.model.counters);
    vmstate_register(NULL, 0, &vmstate_assignment, &in_transit);
}
