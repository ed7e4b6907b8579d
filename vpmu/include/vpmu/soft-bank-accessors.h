/* SPDX-License-Identifier: MIT */
/* The accessors of a bank in memory.  An emulator's "vpmu-port.h" need only include this file. */
#ifndef VPMU_SOFT_BANK_ACCESSORS_H
#define VPMU_SOFT_BANK_ACCESSORS_H

#include "soft-bank.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The port defines these.  port.h describes the functions. */
extern struct vpmu_soft_bank vpmu_slots;
uint64_t vpmu_port_now(void);
uint64_t vpmu_port_guest_pc(void);
__attribute__((__noreturn__)) void vpmu_port_assertion_failed(const char* call,
                                                              const char* problem);

static inline unsigned vpmu_port_guest_state(void) { return vpmu_slots.state; }
static inline void vpmu_port_set_timer(uint64_t deadline) { vpmu_slots.timer = deadline; }

static inline void vpmu_port_slot_configure(unsigned slot, uint32_t config) {
  vpmu_slots.config[slot] = config;
}

static inline void vpmu_port_slot_write(unsigned slot, uint32_t value) {
  vpmu_slots.value[slot] = value;
}

static inline uint32_t vpmu_port_slot_read(unsigned slot) { return vpmu_slots.value[slot]; }
static inline void vpmu_port_slots_start(uint32_t slots) { vpmu_slots.running |= slots; }
static inline void vpmu_port_slots_stop(uint32_t slots) { vpmu_slots.running &= ~slots; }
static inline uint32_t vpmu_port_slots_overflowed(void) { return vpmu_slots.overflowed; }
static inline void vpmu_port_slots_acknowledge(uint32_t slots) { vpmu_slots.overflowed &= ~slots; }

/* For the library's assertions: there is one bank, and nothing interrupts a call. */
static inline uint64_t vpmu_port_cpu_id(void) { return 0; }
static inline bool vpmu_port_interrupts_masked(void) { return true; }

#ifdef __cplusplus
}
#endif

#endif /* VPMU_SOFT_BANK_ACCESSORS_H */
