/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The device: what -device vpmu sets up, resets and migrates. */
#include "qemu/osdep.h"
#include "hw/boards.h"
#include "hw/qdev-properties.h"
#include "migration/vmstate.h"
#include "qemu/error-report.h"
#include "system/cpu-timers.h"
#include "system/replay.h"
#include "system/reset.h"
#include "system/runstate.h"
#include "counting/counting.h"

#define TYPE_VPMU "vpmu"
OBJECT_DECLARE_SIMPLE_TYPE(VpmuDevice, VPMU)

struct VpmuDevice {
    DeviceState parent_obj;

    char *model;
    VpmuPolicy policy; /* All but its lists. */
    uint32_t nr_allowed;
    uint16_t *allowed;
    uint32_t nr_denied;
    uint16_t *denied;
};

static int save_vcpu(void *opaque)
{
    VpmuVcpu *vcpu = opaque;

    vcpu->snapshot_size = vpmu_vcpu_save(vcpu->pmu, vcpu->snapshot);
    return 0;
}

static int restore_vcpu(void *opaque, int version_id)
{
    VpmuVcpu *vcpu = opaque;
    size_t size = MIN(vcpu->snapshot_size, sizeof(vcpu->snapshot));
    Error *err = NULL;

    if (!vpmu_check(vpmu_vcpu_restore(vcpu->pmu, vcpu->snapshot, size), &err)) {
        error_report_err(err);
        return -EINVAL;
    }
    return 0;
}

static void settle_all(void)
{
    CPUState *cs;

    CPU_FOREACH (cs) {
        vpmu_settle(cs);
    }
}

/*
 * Not at the end of our section: that of a CPU which was plugged in comes
 * later, and loading it lowers the interrupt.
 */
static void run_state_changed(void *opaque, bool running, RunState state)
{
    if (running) {
        settle_all();
    }
}

static const VMStateDescription vmstate_vcpu = {
    .name = "vpmu/vcpu",
    .version_id = 1,
    .minimum_version_id = 1,
    .pre_save = save_vcpu,
    .post_load = restore_vcpu,
    .fields = (const VMStateField[]){ VMSTATE_UINT32(snapshot_size, VpmuVcpu),
                                      VMSTATE_BUFFER(snapshot, VpmuVcpu),
                                      VMSTATE_END_OF_LIST() },
};

static const VMStateDescription vmstate_host = {
    .name = "vpmu",
    .version_id = 1,
    .minimum_version_id = 1,
    .fields =
        (const VMStateField[]){
            VMSTATE_UINT32_EQUAL(nr_vcpus, VpmuHost, NULL),
            VMSTATE_STRUCT_VARRAY_POINTER_UINT32(vcpus, VpmuHost, nr_vcpus,
                                                 vmstate_vcpu, VpmuVcpu),
            VMSTATE_END_OF_LIST() },
};

/* The assignment stays, and so does a stop by the operator. */
static void reset(void *opaque)
{
    FOR_EACH_VCPU (vcpu) {
        vpmu_vcpu_reset(vcpu->pmu);
    }
    settle_all();
}

static bool create_vcpus(Error **errp)
{
    vpmu_policy_init();
    vpmu_host.cpu = g_malloc0(vpmu_cpu_size());
    vpmu_bank_cpu_start(vpmu_host.cpu, &vpmu_bank);
    vpmu_host.nr_vcpus = current_machine->smp.max_cpus;
    vpmu_host.vcpus = g_new0(VpmuVcpu, vpmu_host.nr_vcpus);
    FOR_EACH_VCPU (vcpu) {
        vcpu->pmu = g_malloc0(vpmu_vcpu_size(vpmu_host.model.counters));
        vcpu->wake = timer_new_ns(QEMU_CLOCK_VIRTUAL, vpmu_wake, vcpu);
        if (!vpmu_check(
                vpmu_target_init_vcpu(vcpu->pmu, &vpmu_guest.in_force.policy),
                errp)) {
            return false;
        }
    }
    return true;
}

static bool assign_from_properties(const VpmuDevice *device, Error **errp)
{
    g_autoptr(VpmuPolicy) wanted = g_memdup2(&device->policy, sizeof(*wanted));

    for (uint32_t i = device->nr_allowed; i--;) {
        QAPI_LIST_PREPEND(wanted->allow, device->allowed[i]);
    }
    for (uint32_t i = device->nr_denied; i--;) {
        QAPI_LIST_PREPEND(wanted->deny, device->denied[i]);
    }
    wanted->has_allow = wanted->allow;
    wanted->has_deny = wanted->deny;
    if (!wanted->counters && !wanted->physical && !wanted->has_allow &&
        !wanted->has_deny && !wanted->max_irq_rate) {
        return true;
    }
    return vpmu_assign(wanted, errp);
}

static const char *obstacle(void)
{
    if (vpmu_host.cpu) {
        return "can be given only once";
    }
    if (!first_cpu) {
        return "needs a machine with a CPU";
    }
    if (!icount_enabled()) {
        return "needs -icount, which counts the guest's instructions";
    }
    if (replay_mode != REPLAY_MODE_NONE) {
        return "does not work with record and replay";
    }
    return NULL;
}

static void realize(DeviceState *dev, Error **errp)
{
    VpmuDevice *device = VPMU(dev);

    if (obstacle()) {
        error_setg(errp, "vpmu %s", obstacle());
        return;
    }
    if (!vpmu_target_probe(first_cpu, device->model, errp) ||
        !create_vcpus(errp) || !assign_from_properties(device, errp)) {
        return;
    }
    vmstate_register(NULL, 0, &vmstate_host, &vpmu_host);
    qemu_register_reset(reset, NULL);
    qemu_add_vm_change_state_handler(run_state_changed, NULL);
    vpmu_enabled = true;
}

static const Property properties[] = {
    DEFINE_PROP_STRING("model", VpmuDevice, model),
    DEFINE_PROP_UINT8("counters", VpmuDevice, policy.counters, 0),
    DEFINE_PROP_UINT8("physical", VpmuDevice, policy.physical, 0),
    DEFINE_PROP_UINT32("max-irq-rate", VpmuDevice, policy.max_irq_rate, 0),
    DEFINE_PROP_ARRAY("allow", VpmuDevice, nr_allowed, allowed,
                      qdev_prop_uint16, uint16_t),
    DEFINE_PROP_ARRAY("deny", VpmuDevice, nr_denied, denied, qdev_prop_uint16,
                      uint16_t),
};

static void class_init(ObjectClass *klass, void *data)
{
    DeviceClass *dc = DEVICE_CLASS(klass);

    dc->desc = "Virtual performance counters";
    dc->realize = realize;
    dc->hotpluggable = false;
    device_class_set_props(dc, properties);
    set_bit(DEVICE_CATEGORY_MISC, dc->categories);
}

static const TypeInfo types[] = { {
    .name = TYPE_VPMU,
    .parent = TYPE_DEVICE,
    .instance_size = sizeof(VpmuDevice),
    .class_init = class_init,
} };

DEFINE_TYPES(types)
