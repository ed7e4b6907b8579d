// SPDX-License-Identifier: MIT
// Picks a debug feature register by the syndrome of its trap.
#include "core/bits.hpp"
#include "vpmu/arm.h"

namespace {

// An MRS and an MRC have these in the same places, and the other fields of all ID registers agree.
constexpr vpmu::Field kCrm{4, 1};
constexpr vpmu::Field kOp2{19, 17};

constexpr uint64_t encoding(unsigned crm, unsigned op2) { return kCrm.make(crm) | kOp2.make(op2); }

}  // namespace

uint64_t vpmu_arm_id_register(const vpmu_arm_host* host, uint32_t syndrome, uint64_t value) {
  switch (syndrome & (kCrm.mask() | kOp2.mask())) {
    case encoding(5, 0):
      return vpmu_arm_id_aa64dfr0(host, value);
    case encoding(5, 1):
      return vpmu_arm_id_aa64dfr1(host, value);
    case encoding(1, 2):
      return vpmu_arm_id_dfr0(host, static_cast<uint32_t>(value));
    case encoding(3, 5):
      return vpmu_arm_id_dfr1(host, static_cast<uint32_t>(value));
    default:
      return value;
  }
}
