/* SPDX-License-Identifier: MIT */
/*
 * The portable bank: physical counters that a port describes by what they count,
 * and not by any CPU's registers.  PowerPC and SPARC guests count on it.
 */
#ifndef VPMU_PORTABLE_H
#define VPMU_PORTABLE_H

#include "counting.h"
#include "measuring.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The events that policies, statistics and the host's measurements name. */
#define VPMU_EVENT_NONE 0U
#define VPMU_EVENT_CYCLES 1U
#define VPMU_EVENT_INSTRUCTIONS 2U
#define VPMU_EVENT_TIME_BASE 3U /* One bit of the guest's time base goes from 0 to 1. */
#define VPMU_MAX_EVENT 3U
/* In statistics, with the guest's own selector in the low bits.  It counts nothing. */
#define VPMU_EVENT_UNSUPPORTED 0x8000U

/* The state that a guest is in: one of the first three, and perhaps the last. */
#define VPMU_STATE_USER 0U
#define VPMU_STATE_KERNEL 1U
#define VPMU_STATE_HYPERVISOR 2U /* The guest's own, if it has that level. */
#define VPMU_STATE_MARKED 4U     /* PowerPC's MSR[PMM]. */

/* A slot's configuration. */
#define VPMU_SLOT_STATES(config) ((config)&0xffU) /* A bit for each state that it counts in. */
#define VPMU_SLOT_EVENT(config) (((config) >> 8) & 0xffU)
#define VPMU_SLOT_TIME_BASE_BIT(config) ((config) >> 16) /* 0 is the least significant. */

/* A slot wraps at this many bits, and then interrupts. */
#define VPMU_SLOT_WIDTH 31

/* The port keeps this for as long as any CPU or vCPU. */
struct vpmu_bank {
  uint64_t clock_hz; /* The rate of vpmu_port_now(). */
  uint32_t slots;    /* 1 to 32.  A guest may need one more than its share. */
};

/* Takes over this CPU's bank. */
void vpmu_bank_cpu_start(struct vpmu_cpu* cpu, const struct vpmu_bank* bank);

/* What an alarm, and the sampler, may be started with.  The hypervisor's mode never counts. */
VPMU_MUST_CHECK enum vpmu_status vpmu_bank_check_event(uint32_t event, uint32_t modes);
VPMU_MUST_CHECK enum vpmu_status vpmu_bank_check_sampling(const struct vpmu_sampling* sampling);

/*
 * For this bank, the port's "vpmu-port.h" defines the following.  `slots` has a bit
 * for each slot.  A slot may count during a call of the library, but not once it is
 * stopped, and its overflow shows at once.
 *
 *   uint64_t vpmu_port_now(void);        a clock that all CPUs share
 *   void vpmu_port_set_timer(uint64_t);  this CPU's interrupt at that time; 0 for none
 *   void vpmu_port_slot_configure(unsigned slot, uint32_t config);
 *   void vpmu_port_slot_write(unsigned slot, uint32_t value);
 *   uint32_t vpmu_port_slot_read(unsigned slot);
 *   void vpmu_port_slots_start(uint32_t slots);
 *   void vpmu_port_slots_stop(uint32_t slots);
 *   uint32_t vpmu_port_slots_overflowed(void);
 *   void vpmu_port_slots_acknowledge(uint32_t slots);
 *   uint64_t vpmu_port_guest_pc(void);      where the loaded guest has stopped,
 *   unsigned vpmu_port_guest_state(void);   and in which state
 */

#ifdef __cplusplus
}
#endif

#endif /* VPMU_PORTABLE_H */
