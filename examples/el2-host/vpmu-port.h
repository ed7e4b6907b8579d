/* SPDX-License-Identifier: MIT */
/* Step 1: all that the library calls.  Its sources include this file by name, as C++. */
#pragma once

#include <vpmu/arm-accessors.h>

#define READ(name) VPMU_ARM_READ(#name, )
#define WRITE(name, value) VPMU_ARM_WRITE(#name, , value)

VPMU_PORT_INLINE uint64_t vpmu_port_now(void) { return vpmu_arm_physical_count(); }

/* For the sampler and the alarm.  A host that starts them serves it with vpmu_cpu_timer(). */
VPMU_PORT_INLINE void vpmu_port_set_timer(uint64_t time) { vpmu_arm_set_physical_timer(time); }
