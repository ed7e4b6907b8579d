// SPDX-License-Identifier: MIT
// The harness, and what Arm's checks have besides.
#pragma once

#include "arch.h"
#include "harness/check.h"

namespace guest {

// The world switches that a check waits for; 0 on a CPU that nothing else uses.
inline uint64_t wanted_switches;

// Set where an emulator loses the SPSR of an AArch32 exception that a hypervisor injects.
inline bool ignore_spsr;

inline void expect(const arch::Outcome& got, arch::Result want, int line = __builtin_LINE()) {
  // A wrong outcome shows its syndrome too, above the last hexadecimal digit.
  const uint64_t detail = got.result == want ? 0 : got.value << 4;
  expect(detail | static_cast<uint64_t>(got.result), static_cast<uint64_t>(want), line);
}

}  // namespace guest
