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

inline void vpmu_port_slot_configure(unsigned, uint32_t config) { vpmu_port_hardware = config; }
inline void vpmu_port_slot_write(unsigned, uint32_t value) { vpmu_port_hardware = value; }
inline uint32_t vpmu_port_slot_read(unsigned) { return vpmu_port_hardware; }
inline void vpmu_port_slots_start(uint32_t slots) { vpmu_port_hardware = slots; }
inline void vpmu_port_slots_stop(uint32_t slots) { vpmu_port_hardware = slots; }
inline uint32_t vpmu_port_slots_overflowed() { return vpmu_port_hardware; }
inline void vpmu_port_slots_acknowledge(uint32_t slots) { vpmu_port_hardware = slots; }
inline uint64_t vpmu_port_guest_pc() { return vpmu_port_hardware; }
inline unsigned vpmu_port_guest_state() { return vpmu_port_hardware; }
