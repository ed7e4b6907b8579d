// SPDX-License-Identifier: MIT
// What the measurements of cost have in common.
#pragma once

#include "check.h"

namespace guest {

constexpr uint64_t kBusyLoopInstructions = 100'000'000;

inline void report_mean(std::string_view name, uint64_t ticks, uint64_t operations) {
  const uint64_t nanoseconds = ticks * 1'000'000'000 / arch::ticks_per_second();
  report(name, (nanoseconds + operations / 2) / operations);
}

[[gnu::noinline]] inline uint64_t time_busy_loop() {
  arch::unmask_interrupts();
  const uint64_t start = arch::now();
  arch::spin(UINT64_MAX, kBusyLoopInstructions);
  const uint64_t ticks = arch::now() - start;
  arch::mask_interrupts();
  return ticks;
}

}  // namespace guest
