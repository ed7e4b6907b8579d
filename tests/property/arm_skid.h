// SPDX-License-Identifier: MIT
#pragma once

#include "arm_guest.h"
#include "board.h"

namespace property {

// A guest's events that reach one slot late, during one call of the library. The library must end
// up as the reference does if they come, on one counter, just before the call or just after it.
class Skid {
 public:
  Skid(Random& random, ArmGuest& guest, Board& board)
      : random_(random), guest_(guest), board_(board) {}

  // Comes before each access to the hardware.
  void step();
  // After the library's part of the call, does the reference's.
  void account(const Call& call, Twins& vcpu, vpmu_cpu* cpu);

 private:
  bool count_on(reference::Arm& pmu, unsigned counter) const;

  Random& random_;
  ArmGuest& guest_;
  Board& board_;

  Event event_;
  uint64_t times_ = 0;  // 0 until they have landed.
  unsigned slot_ = 0;
  bool overflows_ = false;
  bool maybe_hosts_ = false;
};

}  // namespace property
