// SPDX-License-Identifier: MIT
// A port that needs no symbol, so that all that is left undefined is the library's own doing.
#pragma once

#include <vpmu/vpmu.h>

inline volatile uint64_t vpmu_port_hardware;

inline uint64_t vpmu_port_now() { return vpmu_port_hardware; }
inline void vpmu_port_set_timer(uint64_t deadline) { vpmu_port_hardware = deadline; }
inline uint64_t vpmu_port_read(vpmu_arm_register) { return vpmu_port_hardware; }
inline void vpmu_port_write(vpmu_arm_register, uint64_t value) { vpmu_port_hardware = value; }
inline void vpmu_port_barrier() {}
