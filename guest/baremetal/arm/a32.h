// SPDX-License-Identifier: MIT
// AArch32's instructions, which a kernel of either width can run at user level.
#pragma once

#include "arch.h"

namespace guest::arch::a32 {

constexpr uint32_t kSupervisorCall = 0xef000000;
constexpr uint32_t kUndefined = 0xe7f000f0;
constexpr uint32_t kThumbSupervisorCall = 0xdf00;
constexpr uint32_t kCondition = 0xfU << 28;  // Without it, EQ.
constexpr uint32_t kThumbState = 1 << 5;

// MRC or MCR, in the encoding that T32 shares.
constexpr uint32_t transfer(const Access& access, unsigned operand, unsigned coprocessor = 15) {
  const Reg reg = access.reg;
  return 0xee000010 | access.op1 << 21 | unsigned{access.is_read} << 20 | reg.crn << 16 |
         operand << 12 | coprocessor << 8 | reg.op2 << 5 | reg.crm;
}

}  // namespace guest::arch::a32
