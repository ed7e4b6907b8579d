// SPDX-License-Identifier: MIT
#pragma once

#include "core/bank.hpp"

namespace vpmu {

// One physical CPU's slots. Only that CPU touches it.
template <CounterBank Bank>
class Cpu {
 public:
  explicit Cpu(Mask slots) : slots_(slots) {}

  Mask slots() const { return slots_; }

  // An overflow may be taken in a trap just before its interrupt arrives. Noting each one keeps a
  // guest from making the line look stuck.
  void note_overflow() { strays_ = 0; }

  // Ends an interrupt, once every owner has taken its overflows. Returns true if the line is stuck.
  bool end_interrupt(Mask slots_in_use) {
    if (const Mask ownerless = bank_.overflowed() & ~slots_in_use; ownerless != 0) {
      bank_.acknowledge(ownerless);
    }
    return ++strays_ > kMaxStrays;
  }

 private:
  static constexpr unsigned kMaxStrays = 100;

  [[no_unique_address]] Bank bank_;
  Mask slots_;
  unsigned strays_ = 0;  // Interrupts since the last overflow.
};

}  // namespace vpmu
