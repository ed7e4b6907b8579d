// SPDX-License-Identifier: MIT
// The rise of the time-base bit that TBSEL chooses, as an event and as an interrupt.
#include "check.h"

static void transitions(void) {
  FOR_EACH_COUNTER(n) {
    for (word selector = 0; selector < 4; ++selector) {
      begin_case(selector << 4 | n);
      if (program(n, TIME_BASE)) {
        const uint32_t start = read(SPR_TBL);
        measure(selector << TBSEL_SHIFT, USER, glide, TRANSITION_TURNS);
        expect_transitions(pmc(n), selector, start);
      }
    }
  }
}

static void transitions_obey_the_filter(void) {
  FOR_EACH_COUNTER(n) {
    if (program(n, TIME_BASE)) {
      measure(FCS | 1 << TBSEL_SHIFT, KERNEL, glide, TRANSITION_TURNS);
      EXPECT(pmc(n), 0);
    }
  }
}

static void interrupt(void) {
  enum { LATEST_TICK = 64 };
  for (word selector = 0; selector < 4; ++selector) {
    const word bit = (word)1 << model->time_base_bits[selector];
    begin_case(selector);
    measure(PMAE | selector << TBSEL_SHIFT, USER, glide, TRANSITION_TURNS);
    measure(TBEE | selector << TBSEL_SHIFT, USER, glide, TRANSITION_TURNS);
    EXPECT(pmu_interrupts, 0);

    // Started just after the bit has fallen, so that it does not rise while interrupts are off.
    const word control = control_for(PMAE | TBEE | selector << TBSEL_SHIFT);
    while (bit > LATEST_TICK && (read(SPR_TBL) & (2 * bit - 1)) > bit / 4) {
      glide(bit / 1024 + 1);
    }
    write(model->control, control);
    call_in(USER, glide, TRANSITION_TURNS);
    EXPECT(pmu_interrupts, 1);
    if (bit > LATEST_TICK) {
      EXPECT_BETWEEN(heard.time_base & (2 * bit - 1), bit, bit + LATEST_TICK);
    }
  }
}

static const struct check checks[] = {
    CHECK(transitions, ALL & ~E500V1),
    CHECK(transitions_obey_the_filter, ALL & ~E500V1),
    CHECK(interrupt, ALL & ~E500V1),
    {0},
};

const struct group time_base_group = {"time_base", checks, false};
