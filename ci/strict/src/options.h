/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The strict emulator's options: -global strict.NAME=VALUE. */
#ifndef STRICT_OPTIONS_H
#define STRICT_OPTIONS_H

#include "hw/qdev-core.h"

#define TYPE_STRICT_OPTIONS "strict"
OBJECT_DECLARE_SIMPLE_TYPE(StrictOptions, STRICT_OPTIONS)

struct StrictOptions {
    DeviceState parent_obj;

    uint32_t seed;
    uint16_t skid;
    bool random_reset;
    uint16_t late_events;
    bool ignores_absent;

    char *second_cpu;
    uint8_t pmu_spi;
    bool newer_ids;
    bool traps_failed_conditions;
    bool serrors;
    bool firmware_workarounds;
};

/* Not before the machine is created, and first with the BQL held. */
const StrictOptions *strict_options(void);

/* A stream of its own, so that one option does not change another's choices. */
GRand *strict_random_new(const char *purpose, int cpu_index);

#endif
