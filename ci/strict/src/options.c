/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A device that is never plugged in, and only holds the options. */
#include "qemu/osdep.h"
#include "hw/qdev-properties.h"
#include "options.h"

const StrictOptions *strict_options(void)
{
    static StrictOptions *options;

    if (!options) {
        options = STRICT_OPTIONS(object_new(TYPE_STRICT_OPTIONS));
    }
    return options;
}

GRand *strict_random_new(const char *purpose, int cpu_index)
{
    guint32 seed[] = { strict_options()->seed, g_str_hash(purpose), cpu_index };

    return g_rand_new_with_seed_array(seed, ARRAY_SIZE(seed));
}

static const Property strict_properties[] = {
    DEFINE_PROP_UINT32("seed", StrictOptions, seed, 0),
    DEFINE_PROP_UINT16("skid", StrictOptions, skid, 0),
    DEFINE_PROP_BOOL("random-reset", StrictOptions, random_reset, false),
    DEFINE_PROP_UINT16("late-events", StrictOptions, late_events, 0),
    DEFINE_PROP_BOOL("ignores-absent", StrictOptions, ignores_absent, false),

    DEFINE_PROP_STRING("second-cpu", StrictOptions, second_cpu),
    DEFINE_PROP_UINT8("pmu-spi", StrictOptions, pmu_spi, 0),
    DEFINE_PROP_BOOL("newer-ids", StrictOptions, newer_ids, false),
    DEFINE_PROP_BOOL("traps-failed-conditions", StrictOptions,
                     traps_failed_conditions, false),
    DEFINE_PROP_BOOL("serrors", StrictOptions, serrors, false),
    DEFINE_PROP_BOOL("firmware-workarounds", StrictOptions,
                     firmware_workarounds, false),
};

static void strict_class_init(ObjectClass *klass, void *data)
{
    DeviceClass *dc = DEVICE_CLASS(klass);

    dc->user_creatable = false;
    device_class_set_props(dc, strict_properties);
}

static const TypeInfo strict_types[] = { {
    .name = TYPE_STRICT_OPTIONS,
    .parent = TYPE_DEVICE,
    .instance_size = sizeof(StrictOptions),
    .class_init = strict_class_init,
} };

DEFINE_TYPES(strict_types)
