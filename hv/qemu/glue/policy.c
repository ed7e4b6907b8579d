/*
 * The assignment: what the operator lets the guest count.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "migration/vmstate.h"
#include "qapi/error.h"
#include "qapi/qapi-commands-vpmu-target.h"
#include "private.h"

#define COMMANDS_VERSION 1

VpmuAssignment vpmu_assignment;

static struct vpmu_policy in_force;

/* A guest sees all of its CPU's counters, however few it was granted. */
static struct vpmu_policy policy_for(const VpmuAssignment *assignment)
{
    struct vpmu_policy policy = { .filter = VPMU_FILTER_ALLOW,
                                  .physical = vpmu_host.model.counters };

    if (assignment->state == VPMU_STATE_ACTIVE) {
        policy = assignment->granted;
        policy.physical = policy.physical ?: policy.counters;
    }
    policy.counters = vpmu_host.model.counters;
    return policy;
}

const struct vpmu_policy *vpmu_first_policy(void)
{
    in_force = policy_for(&vpmu_assignment);
    return &in_force;
}

/* The part that the library does not see, or does not once it is released. */
static bool check_grant(const struct vpmu_policy *granted, Error **errp)
{
    if (granted->counters < 1 || granted->counters > vpmu_host.model.counters) {
        error_setg(errp, "vpmu: counters must be from 1 to %u on %s",
                   vpmu_host.model.counters, vpmu_host.model.name);
        return false;
    }
    if (granted->physical > granted->counters) {
        return vpmu_check(VPMU_ERROR_BAD_SHARE, errp);
    }
    return granted->nr_events <= VPMU_MAX_FILTER_EVENTS ||
           vpmu_check(VPMU_ERROR_BAD_FILTER, errp);
}

static bool apply(const VpmuAssignment *assignment, Error **errp)
{
    struct vpmu_policy policy = policy_for(assignment);

    if (assignment->state != VPMU_STATE_NONE &&
        !check_grant(&assignment->granted, errp)) {
        return false;
    }
    /* What one vCPU accepts, they all do. */
    if (!vpmu_check(vpmu_vcpu_set_policy(vpmu_host.vcpus->pmu, &policy),
                    errp)) {
        return false;
    }
    in_force = policy;
    vpmu_assignment = *assignment;
    FOR_EACH_VCPU (vcpu) {
        vpmu_check(vpmu_vcpu_set_policy(vcpu->pmu, &in_force), &error_abort);
    }
    return true;
}

bool vpmu_assign(const VpmuPolicy *wanted, Error **errp)
{
    const uint16List *events = wanted->has_allow ? wanted->allow : wanted->deny;
    VpmuAssignment assignment = {
        .state = VPMU_STATE_ACTIVE,
        .granted = {
            .counters = wanted->counters,
            .physical = wanted->physical,
            .filter = wanted->has_allow ? VPMU_FILTER_ALLOW : VPMU_FILTER_DENY,
            .max_irq_rate = wanted->max_irq_rate,
        },
    };
    struct vpmu_policy *granted = &assignment.granted;

    if (wanted->has_physical && !wanted->physical) {
        return vpmu_check(VPMU_ERROR_BAD_SHARE, errp);
    }
    if (wanted->has_allow && wanted->has_deny) {
        error_setg(errp, "vpmu: give allow or deny, not both");
        return false;
    }
    for (; events; events = events->next) {
        if (granted->nr_events == VPMU_MAX_FILTER_EVENTS) {
            return vpmu_check(VPMU_ERROR_BAD_FILTER, errp);
        }
        granted->events[granted->nr_events++] = events->value;
    }
    return apply(&assignment, errp);
}

void qmp_vpmu_set_policy(VpmuPolicy *arg, Error **errp)
{
    VPMU_PAUSE_OR_RETURN(errp);
    vpmu_assign(arg, errp);
}

void qmp_vpmu_release(Error **errp)
{
    VpmuAssignment released = { VPMU_STATE_RELEASED, vpmu_assignment.granted };

    VPMU_PAUSE_OR_RETURN(errp);
    if (vpmu_assignment.state == VPMU_STATE_ACTIVE) {
        apply(&released, errp);
    }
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
        .state = vpmu_assignment.state,
    };
    if (info->state != VPMU_STATE_NONE) {
        info->policy = describe(&vpmu_assignment.granted);
    }
    return info;
}

static int copy_to_migrate(void *opaque)
{
    *(VpmuAssignment *)opaque = vpmu_assignment;
    return 0;
}

static int apply_migrated(void *opaque, int version_id)
{
    const VpmuAssignment *arrived = opaque;
    Error *err = NULL;

    if (arrived->state >= VPMU_STATE__MAX) {
        error_setg(&err, "vpmu: the assignment is damaged");
    } else if (apply(arrived, &err)) {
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
            VMSTATE_UINT32(state, VpmuAssignment),
            VMSTATE_UINT8(granted.counters, VpmuAssignment),
            VMSTATE_UINT8(granted.physical, VpmuAssignment),
            VMSTATE_UINT8(granted.filter, VpmuAssignment),
            VMSTATE_UINT8(granted.nr_events, VpmuAssignment),
            VMSTATE_UINT32(granted.max_irq_rate, VpmuAssignment),
            VMSTATE_UINT16_ARRAY(granted.events, VpmuAssignment,
                                 VPMU_MAX_FILTER_EVENTS),
            VMSTATE_END_OF_LIST() },
};

void vpmu_migrate_assignment(void)
{
    /* A copy, since a stream may be damaged or end half-way. */
    static VpmuAssignment in_transit;

    vmstate_register(NULL, 0, &vmstate_assignment, &in_transit);
}
