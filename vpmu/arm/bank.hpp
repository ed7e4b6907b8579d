// SPDX-License-Identifier: MIT
#pragma once

#include "arm/layout.hpp"
#include "core/bank.hpp"
#include "vpmu-port.h"

namespace vpmu::arm {

// The physical PMU of the CPU that the code is running on, which nothing else in the library
// touches. Outside direct mode, PMCR.E and every interrupt enable stay set; slots start and stop
// through PMCNTENSET and PMCNTENCLR. A Config is a PMEVTYPER<n> value.
struct Bank {
  static constexpr unsigned kWidth = 32;
  static constexpr Mask kDedicated = bit(kCycleCounter);
  static constexpr Mask kFixed = kDedicated;
  static constexpr Mask kOneShot = kDedicated;  // See write_selected().

  // Built from the two levels alone, so none of a guest's filter bits can reach the hardware.
  // With EL3, P and U are set and only inverted for Non-secure state, which leaves out EL3 and
  // the Secure and Realm worlds as well as the hypervisor.
  static constexpr Config config(unsigned event, bool kernel, bool user, bool has_el3) {
    if (has_el3) {
      return event | type::kP | type::kU | (kernel ? type::kNSK : 0) | (user ? type::kNSU : 0);
    }
    return event | (kernel ? 0 : type::kP) | (user ? 0 : type::kU);
  }

  // A guest's cycle counter is given an event only where another slot has to stand in.
  static constexpr Mask slots_for(unsigned counter, Config config) {
    return counter == kCycleCounter && type::kEvent.get(config) == 0 ? kDedicated : ~kDedicated;
  }

  // `modes` has a bit for each VPMU_MODE_*.
  static constexpr Config host_config(unsigned event, unsigned modes, bool has_el3) {
    return config(event, has(modes, VPMU_MODE_KERNEL), has(modes, VPMU_MODE_USER), has_el3) |
           (has(modes, VPMU_MODE_HYPERVISOR) ? type::kNSH : 0);
  }

  static constexpr Mask host_slots_for(Config config) {
    return type::kEvent.get(config) == event::kCycles ? ~Mask{0} : ~kDedicated;
  }

  static constexpr Config host_config_on(unsigned slot, Config config) {
    return slot == kCycleCounter ? config & ~type::kEvent.mask() : config;
  }

  // These two are for a part of the PMU, and touch nothing but its slots and PMSELR.
  static void turn_off_part(Mask slots) {
    stop(slots);
    vpmu_port_write(VPMU_ARM_PMINTENCLR, slots);
    acknowledge(slots);
  }

  static void turn_on_part(Mask slots) {
    vpmu_port_write(VPMU_ARM_PMINTENSET, slots);
    select(0);
  }

  static void turn_off() {
    write_control(0);
    write_user_enable(0);
    turn_off_part(~Mask{0});
  }

  // LC is set wherever it exists, because a core without AArch32 cannot clear it; see
  // write_selected().
  static void turn_on(Mask slots, bool has_lc) {
    turn_off();
    vpmu_port_write(VPMU_ARM_PMINTENSET, slots);
    write_control(pmcr::kE | (has_lc ? pmcr::kLC : 0) | pmcr::kP | pmcr::kC);
    select(0);
  }

  // While this is clear, the hardware itself sends EL0's accesses to the guest's kernel.
  static void trap_user_accesses(bool trap) { write_user_enable(trap ? userenr::kEN : 0); }

  static void load(unsigned slot, Config config, uint64_t value) {
    configure(slot, config);
    write_selected(slot, value);
  }

  static void configure(unsigned slot, Config config) {
    if (slot == kCycleCounter) {
      vpmu_port_write(VPMU_ARM_PMCCFILTR, config);
    } else {
      select(slot);
      vpmu_port_write(VPMU_ARM_PMXEVTYPER, config);
    }
  }

  static void write(unsigned slot, uint64_t value) {
    if (slot != kCycleCounter) {
      select(slot);
    }
    write_selected(slot, value);
  }

  static uint64_t read(unsigned slot) {
    return slot == kCycleCounter ? vpmu_port_read(VPMU_ARM_PMCCNTR) : read_events(slot);
  }

  static uint64_t read_events(unsigned slot) {
    select(slot);
    return vpmu_port_read(VPMU_ARM_PMXEVCNTR);
  }

  // The barrier keeps a slot from counting a moment under its last owner's type.
  static void start(Mask slots) {
    vpmu_port_barrier();
    vpmu_port_write(VPMU_ARM_PMCNTENSET, slots);
  }

  static void stop(Mask slots) { vpmu_port_write(VPMU_ARM_PMCNTENCLR, slots); }
  static void synchronize() { vpmu_port_barrier(); }

  static Mask overflowed() { return static_cast<Mask>(vpmu_port_read(VPMU_ARM_PMOVSCLR)); }

  // The barrier lets the interrupt line fall before the port ends the interrupt.
  static void acknowledge(Mask slots) {
    vpmu_port_write(VPMU_ARM_PMOVSCLR, slots);
    vpmu_port_barrier();
  }

  static uint64_t now() { return vpmu_port_now(); }
  static void set_timer(uint64_t deadline) { vpmu_port_set_timer(deadline); }

  // For the probe and for direct mode, which deal in whole registers.
  static uint32_t control() { return static_cast<uint32_t>(vpmu_port_read(VPMU_ARM_PMCR)); }
  static void write_control(uint32_t value) { vpmu_port_write(VPMU_ARM_PMCR, value); }
  static uint64_t selection() { return vpmu_port_read(VPMU_ARM_PMSELR); }
  static void write_selection(unsigned slot) { vpmu_port_write(VPMU_ARM_PMSELR, slot); }
  static uint64_t user_enable() { return vpmu_port_read(VPMU_ARM_PMUSERENR); }
  static void write_user_enable(uint8_t value) { vpmu_port_write(VPMU_ARM_PMUSERENR, value); }
  static Mask started() { return static_cast<Mask>(vpmu_port_read(VPMU_ARM_PMCNTENSET)); }
  static void raise_flags(Mask slots) { vpmu_port_write(VPMU_ARM_PMOVSSET, slots); }
  static uint64_t machine() { return vpmu_port_read(VPMU_ARM_PMMIR); }

  static uint64_t listed_events(unsigned which) {
    return which == 0 ? vpmu_port_read(VPMU_ARM_PMCEID0) : vpmu_port_read(VPMU_ARM_PMCEID1);
  }

  // Like load(), but with all 64 bits of the value.
  static void load_whole(unsigned slot, Config config, uint64_t value) {
    configure(slot, config);
    vpmu_port_write(slot == kCycleCounter ? VPMU_ARM_PMCCNTR : VPMU_ARM_PMXEVCNTR, value);
  }

  static void interrupt_only_for(Mask slots) {
    vpmu_port_write(VPMU_ARM_PMINTENCLR, ~slots);
    vpmu_port_write(VPMU_ARM_PMINTENSET, slots);
    vpmu_port_barrier();
  }

 private:
  // Never the cycle counter: a guest's access to PMXEVCNTR could then be UNDEFINED, and not trap.
  static void select(unsigned slot) {
    write_selection(slot);
    vpmu_port_barrier();
  }

  // With its high half all ones, a 64-bit cycle counter overflows when its low half does.
  static void write_selected(unsigned slot, uint64_t value) {
    if (slot == kCycleCounter) {
      vpmu_port_write(VPMU_ARM_PMCCNTR, value | ~ones(kWidth));
    } else {
      vpmu_port_write(VPMU_ARM_PMXEVCNTR, value);
    }
  }
};

}  // namespace vpmu::arm
