/* SPDX-License-Identifier: MIT */
/*
 * What a port defines when it links a ready-built library, and so has no "vpmu-port.h" of
 * its own.  The library calls these only from within the port's own calls, on the same CPU.
 * They must not call the library.
 */
#ifndef VPMU_PORT_FUNCTIONS_H
#define VPMU_PORT_FUNCTIONS_H

#include "vpmu.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A clock that all CPUs share. */
uint64_t vpmu_port_now(void);
/* Asks for vpmu_cpu_timer() on this CPU at that time; 0 for never. */
void vpmu_port_set_timer(uint64_t deadline);

/* For libvpmu-arm: this CPU's PMU, and ISB. */
uint64_t vpmu_port_read(enum vpmu_arm_register reg);
void vpmu_port_write(enum vpmu_arm_register reg, uint64_t value);
void vpmu_port_barrier(void);

/* For libvpmu-ppc and libvpmu-sparc: this CPU's bank, as portable.h describes it. */
void vpmu_port_slot_configure(unsigned slot, uint32_t config);
void vpmu_port_slot_write(unsigned slot, uint32_t value);
uint32_t vpmu_port_slot_read(unsigned slot);
void vpmu_port_slots_start(uint32_t slots);
void vpmu_port_slots_stop(uint32_t slots);
uint32_t vpmu_port_slots_overflowed(void);
void vpmu_port_slots_acknowledge(uint32_t slots);

/* For libvpmu-ppc: where the loaded guest has stopped, and in which VPMU_STATE_*. */
uint64_t vpmu_port_guest_pc(void);
unsigned vpmu_port_guest_state(void);

/*
 * For a library with assertions, which check the port's calls against the rules of context.
 * A ready-built one has weak defaults: it traps, on a host with one CPU and no interrupts.
 */
/* The function `call` was misused, and `problem` says how.  It must not return. */
__attribute__((__noreturn__)) void vpmu_port_assertion_failed(const char* call,
                                                              const char* problem);
/* Any number that tells this CPU from the others. */
uint64_t vpmu_port_cpu_id(void);
/* Whether this CPU holds back every interrupt whose handler may call the library. */
bool vpmu_port_interrupts_masked(void);

#ifdef __cplusplus
}
#endif

#endif /* VPMU_PORT_FUNCTIONS_H */
