/* SPDX-License-Identifier: MIT */
#include "machine.h"

struct machine machine;

static bool counts(unsigned slot) {
  const uint32_t config = machine.config[slot];
  const unsigned event = VPMU_SLOT_EVENT(config);

  /* An instruction takes one cycle, and there is no time base. */
  return (machine.running & 1U << slot) && (VPMU_SLOT_STATES(config) & 1U << VPMU_STATE_KERNEL) &&
         (event == VPMU_EVENT_INSTRUCTIONS || event == VPMU_EVENT_CYCLES);
}

void machine_step(void) {
  machine.now++;
  machine.pc += 4;
  for (unsigned slot = 0; slot < MACHINE_SLOTS; slot++) {
    if (counts(slot) && ++machine.value[slot] == 1U << VPMU_SLOT_WIDTH) {
      machine.value[slot] = 0;
      machine.overflowed |= 1U << slot;
    }
  }
}

/* The library reaches the hardware through these, and calls nothing else of the host's. */

uint64_t vpmu_port_now(void) { return machine.now; }
void vpmu_port_set_timer(uint64_t deadline) { machine.timer = deadline; }
void vpmu_port_slot_configure(unsigned slot, uint32_t config) { machine.config[slot] = config; }
void vpmu_port_slot_write(unsigned slot, uint32_t value) { machine.value[slot] = value; }
uint32_t vpmu_port_slot_read(unsigned slot) { return machine.value[slot]; }
void vpmu_port_slots_start(uint32_t slots) { machine.running |= slots; }
void vpmu_port_slots_stop(uint32_t slots) { machine.running &= ~slots; }
uint32_t vpmu_port_slots_overflowed(void) { return machine.overflowed; }
void vpmu_port_slots_acknowledge(uint32_t slots) { machine.overflowed &= ~slots; }
uint64_t vpmu_port_guest_pc(void) { return machine.pc; }
unsigned vpmu_port_guest_state(void) { return VPMU_STATE_KERNEL; }
