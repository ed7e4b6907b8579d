// SPDX-License-Identifier: MIT
// A portable bank that counts one instruction at a time, and the least that its port does.
#pragma once

#include <array>
#include <functional>

#include "../support.h"

namespace fake {

class Guest;

class Host {
 public:
  struct Slot {
    uint32_t config = ~0U;
    uint32_t value = 0x5a5a5a5a;
  };

  // An instruction takes this many cycles, and one tick of the clock and of the time base.
  static constexpr unsigned kCyclesEach = 2;

  explicit Host(unsigned slots = 13);
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;

  vpmu_cpu* cpu() { return cpu_.get(); }
  Guest* guest() const { return guest_; }

  // To nothing, if `next` is null.
  void switch_to(Guest* next, bool idle = false);

  // The loaded guest executes, in a VPMU_STATE_*.
  void run(unsigned in_state, uint64_t instructions);
  // The same at once, for long runs without the time base. No slot overflows twice.
  void leap(unsigned in_state, uint32_t instructions);

  // Adds instructions to the slots, and does nothing else. Returns whether any slot counted them.
  bool count(uint32_t instructions);

  // Comes before each of the library's accesses to the slots.
  std::function<void()> before_access = [] {};
  // Interrupts and timers wait while this is set.
  bool masked = false;
  // Gets the VPMU_INTERRUPT_* bits of each interrupt.
  std::function<void(unsigned)> serve_host = [](unsigned) {};

  // What the port's accessors reach.
  static inline Host* current = nullptr;
  vpmu_bank bank;
  std::array<Slot, 32> slots{};
  uint32_t running = ~0U;
  uint32_t overflowed = ~0U;
  uint64_t now = 1;
  uint64_t timer = 0;
  uint64_t pc = 0x10000;  // Moves on by 4 for each instruction.
  unsigned state = VPMU_STATE_KERNEL;

 private:
  void serve();

  Storage<vpmu_cpu> cpu_{vpmu_cpu_size()};
  Guest* guest_ = nullptr;
};

// A vCPU. The architecture's tests derive from it, and initialise state().
class Guest {
 public:
  Guest(Host& host, const vpmu_policy& policy)
      : host(host), policy_(policy), state_(vpmu_vcpu_size(policy.counters)) {}
  Guest(const Guest&) = delete;
  Guest& operator=(const Guest&) = delete;

  vpmu_vcpu* state() { return state_.get(); }
  const vpmu_policy& policy() const { return policy_; }

  // Takes the vCPU off the CPU for the change.
  vpmu_status set_policy(const vpmu_policy& policy);

  void do_work(unsigned work);

  // What the library last told the port.
  bool line() const { return line_; }
  unsigned rises() const { return rises_; }

  Host& host;

 private:
  vpmu_policy policy_;
  Storage<vpmu_vcpu> state_;
  bool line_ = false;
  unsigned rises_ = 0;
};

}  // namespace fake
