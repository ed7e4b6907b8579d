/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The operator's view of one vCPU's counters. */
#include "qemu/osdep.h"
#include "counting.h"

static VpmuVcpu *find_vcpu(uint32_t index, Error **errp)
{
    if (index >= vpmu_host.nr_vcpus) {
        error_setg(errp, "vpmu: there is no vCPU %u", index);
        return NULL;
    }
    return &vpmu_host.vcpus[index];
}

static VpmuCounterStats *counter_stats(VpmuVcpu *vcpu, unsigned counter)
{
    VpmuCounterStats *result = g_new(VpmuCounterStats, 1);
    struct vpmu_counter_stats stats;

    vpmu_check(vpmu_vcpu_get_counter_stats(vcpu->pmu, counter, &stats),
               &error_abort);
    *result = (VpmuCounterStats){
        .counter = counter,
        .event = stats.event,
        .enabled = stats.enabled,
        .denied = stats.denied,
        .estimated = vpmu_counter_is_estimated(&stats),
        .active_ns = stats.active_ticks,
        .measured_ns = stats.measured_ticks,
    };
    return result;
}

VpmuVcpuStats *qmp_query_vpmu_vcpu(uint32_t index, Error **errp)
{
    struct vpmu_vcpu_stats stats;
    VpmuVcpuStats *result;
    VpmuVcpu *vcpu;

    VPMU_PAUSE_OR_RETURN(errp, NULL);
    vcpu = find_vcpu(index, errp);
    if (!vcpu) {
        return NULL;
    }
    vpmu_vcpu_get_stats(vcpu->pmu, &stats);
    result = g_new(VpmuVcpuStats, 1);
    *result = (VpmuVcpuStats){
        .stopped = stats.stopped,
        .peak_physical = stats.peak_physical,
        .traps = stats.traps,
        .hypercalls = vcpu->hypercalls,
        .switches = vcpu->switches,
        .interrupts = stats.interrupts,
        .delayed_interrupts = stats.delayed_interrupts,
    };
    for (unsigned counter = vpmu_host.model.counters; counter--;) {
        QAPI_LIST_PREPEND(result->counters, counter_stats(vcpu, counter));
    }
    return result;
}

static VpmuCounterValueList *list_values(const uint64_t *values)
{
    VpmuCounterValueList *list = NULL;

    for (unsigned counter = vpmu_host.model.counters; counter--;) {
        VpmuCounterValue *value = g_new(VpmuCounterValue, 1);

        *value = (VpmuCounterValue){ counter, values[counter] };
        QAPI_LIST_PREPEND(list, value);
    }
    return list;
}

VpmuCounterValueList *qmp_vpmu_control(uint32_t index, bool has_stop, bool stop,
                                       bool has_clear, bool clear,
                                       bool has_write,
                                       VpmuCounterValueList *write,
                                       bool has_read, bool read, bool has_start,
                                       bool start, Error **errp)
{
    unsigned actions = (stop ? VPMU_CONTROL_STOP : 0) |
                       (clear ? VPMU_CONTROL_CLEAR : 0) | VPMU_CONTROL_WRITE |
                       VPMU_CONTROL_READ | (start ? VPMU_CONTROL_START : 0);
    uint64_t values[VPMU_MAX_COUNTERS];
    uint32_t mask = 0;
    VpmuVcpu *vcpu;

    VPMU_PAUSE_OR_RETURN(errp, NULL);
    for (; write; write = write->next) {
        if (write->value->counter >= VPMU_MAX_COUNTERS) {
            vpmu_check(VPMU_ERROR_NO_SUCH_COUNTER, errp);
            return NULL;
        }
        mask |= BIT(write->value->counter);
        values[write->value->counter] = write->value->value;
    }
    vcpu = find_vcpu(index, errp);
    if (!vcpu ||
        !vpmu_check(vpmu_vcpu_control(vcpu->pmu, actions, &mask, values),
                    errp)) {
        return NULL;
    }
    return read ? list_values(values) : NULL;
}
