// SPDX-License-Identifier: MIT
// The rise of the time-base bit that TBSEL chooses, as an event and as an interrupt.
#include "check.h"

namespace guest::time_base_checks {

static void transitions() {
  for (const unsigned n : each_counter()) {
    for (word selector = 0; selector < 4; ++selector) {
      begin_case(selector << 4 | n);
      if (program(n, kTimeBase)) {
        const uint32_t start = read(kSprTbl);
        measure(selector << kTbselShift, kUser, glide, kTransitionTurns);
        expect_transitions(pmc(n), selector, start);
      }
    }
  }
}

static void transitions_obey_the_filter() {
  for (const unsigned n : each_counter()) {
    if (program(n, kTimeBase)) {
      measure(kFcs | 1 << kTbselShift, kKernel, glide, kTransitionTurns);
      expect(pmc(n), 0);
    }
  }
}

static void interrupt() {
  constexpr unsigned kLatestTick = 64;
  for (word selector = 0; selector < 4; ++selector) {
    const word bit = (word)1 << model->time_base_bits[selector];
    begin_case(selector);
    measure(kPmae | selector << kTbselShift, kUser, glide, kTransitionTurns);
    measure(kTbee | selector << kTbselShift, kUser, glide, kTransitionTurns);
    expect(pmu_interrupts, 0);

    // Started just after the bit has fallen, so that it does not rise while interrupts are off.
    const word control = control_for(kPmae | kTbee | selector << kTbselShift);
    while (bit > kLatestTick && (read(kSprTbl) & (2 * bit - 1)) > bit / 4) {
      glide(bit / 1024 + 1);
    }
    write(model->control, control);
    call_in(kUser, glide, kTransitionTurns);
    expect(pmu_interrupts, 1);
    if (bit > kLatestTick) {
      expect_between(heard.time_base & (2 * bit - 1), bit, bit + kLatestTick);
    }
  }
}

constexpr Check kChecks[] = {{"transitions", transitions, ~kE500v1},
                             {"transitions_obey_the_filter", transitions_obey_the_filter, ~kE500v1},
                             {"interrupt", interrupt, ~kE500v1}};

const Group kTimeBase{"time_base", kChecks};

}  // namespace guest::time_base_checks
