// SPDX-License-Identifier: MIT
// What the machines on the portable bank share.
#pragma once

#include <bit>

#include "fake_bank.h"
#include "library/machine.h"

namespace fuzz {

// The architecture's constructor initialises vcpu(), and loads it.
class PortableMachine : public Machine {
 protected:
  PortableMachine(Input& in, unsigned counters)
      : Machine(in),
        guest(host,
              some_policy(in, counters, counters,
                          {VPMU_EVENT_CYCLES, VPMU_EVENT_INSTRUCTIONS, VPMU_EVENT_TIME_BASE})) {}

  vpmu_vcpu* vcpu() final { return guest.state(); }
  const vpmu_policy& policy() const final { return guest.policy(); }
  void load() final { host.switch_to(&guest); }
  void unload(bool idle) final { host.switch_to(nullptr, idle); }
  bool told_line() const final { return guest.line(); }

  void run() final {
    const unsigned level = in.one_of({VPMU_STATE_KERNEL, VPMU_STATE_USER, VPMU_STATE_HYPERVISOR});
    const unsigned state = level | in.one_of({0U, VPMU_STATE_MARKED});
    if (in.flag()) {
      host.run(state, in.below(8));
    } else {
      host.leap(state, in.number() % (1U << 30));
    }
  }

  uint32_t checked_slots() final {
    constexpr uint32_t kNoGuestsStates = 0x88;
    for (uint32_t rest = host.running; rest != 0; rest &= rest - 1) {
      const uint32_t config = host.slots.at(std::countr_zero(rest)).config;
      const unsigned event = VPMU_SLOT_EVENT(config);
      require((VPMU_SLOT_STATES(config) & kNoGuestsStates) == 0, "no slot counts the host");
      require(event != VPMU_EVENT_NONE && event <= VPMU_MAX_EVENT &&
                  VPMU_SLOT_TIME_BASE_BIT(config) < 32,
              "a slot is given an event that the bank has");
      require(allows(event), "no denied event is counted");
    }
    return host.running;
  }

  fake::Host host;
  fake::Guest guest;
};

}  // namespace fuzz
