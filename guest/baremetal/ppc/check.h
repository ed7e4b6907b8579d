// SPDX-License-Identifier: MIT
// The harness, and what PowerPC's checks have besides.
#pragma once

#include "harness/check.h"
#include "pmu.h"

namespace guest {

// Back to the state in which a check starts. `id` names the case, for the report of a mismatch.
inline void begin_case(uint64_t id) {
  set_case(id);
  on_pmu_interrupt = listen;
  pmu_reset();
  postpone_decrementer();
  allow_interrupts();  // What an earlier case left pending is not this one's fault.
  pmu_interrupts = 0;
  heard = {};
}

// Turns of glide() in which the slowest bit of the slowest time base rises several times.
constexpr unsigned kTransitionTurns = 100000;

// For a counter of time-base transitions that ran for nearly all of the time since `start`.
inline void expect_transitions(uint64_t got, unsigned selector, uint32_t start) {
  constexpr unsigned kUncountedTicks = 2048;
  const unsigned shift = model->time_base_bits[selector] + 1;
  const uint32_t ticks = read(kSprTbl) - start;
  expect_between(got, (ticks - kUncountedTicks) >> shift, (ticks >> shift) + 1);
  expect(got > 1, true);
}

}  // namespace guest
