// SPDX-License-Identifier: MIT
// What XNU's perfmon does with a PMU.
#include "drivers/perfmon.h"

#include "check.h"

enum { TURNS = 1000 };

static uint64_t counts[MAX_COUNTERS];

// A counter that can't take the event counts cycles.
static void start_thread(struct thread* thread, enum event event) {
  perfmon_enable(thread);
  FOR_EACH_COUNTER(n) {
    const struct code* code = code_for(n, event);
    perfmon_set_event(thread, n, (code != NULL ? code : code_for(n, CYCLES))->selector);
  }
  perfmon_control(thread, START, counts);
}

static void expect_counts(struct thread* thread, uint64_t count) {
  perfmon_control(thread, READ, counts);
  FOR_EACH_COUNTER(n) { EXPECT(counts[n], count); }
}

static void write_counts(struct thread* thread, unsigned actions, uint64_t count) {
  FOR_EACH_COUNTER(n) { counts[n] = count; }
  perfmon_control(thread, actions | WRITE, counts);
}

static void threads_count_their_own(void) {
  enum { ROUNDS = 20, FIRST_TURNS = 50000, SECOND_TURNS = 7000 };
  struct thread first, second, unmonitored;
  start_thread(&first, INSTRUCTIONS);
  start_thread(&second, CYCLES);
  perfmon_enable(&unmonitored);
  for (unsigned round = 0; round < ROUNDS; ++round) {
    perfmon_run(&first, spin, FIRST_TURNS);
    perfmon_run(&unmonitored, spin, TURNS);
    perfmon_run(&second, spin, SECOND_TURNS);
  }
  expect_counts(&unmonitored, 0);
  expect_counts(&first, (uint64_t)ROUNDS * SPUN(FIRST_TURNS));
  report("first_thread_instructions", counts[0]);
  expect_counts(&second, (uint64_t)ROUNDS * SPUN(SECOND_TURNS));
  report("second_thread_cycles", counts[0]);
}

static void control_actions(void) {
  const uint64_t written = 0x123400000000;
  struct thread thread;
  start_thread(&thread, INSTRUCTIONS);
  perfmon_run(&thread, spin, TURNS);
  perfmon_control(&thread, STOP, counts);
  perfmon_run(&thread, spin, TURNS);
  expect_counts(&thread, SPUN(TURNS));

  perfmon_control(&thread, CLEAR | START, counts);
  perfmon_run(&thread, spin, 10);
  expect_counts(&thread, SPUN(10));

  write_counts(&thread, STOP | CLEAR | READ | START, written);
  perfmon_run(&thread, spin, TURNS);
  expect_counts(&thread, written + SPUN(TURNS));
}

// The freeze is what lets the handler zero the counter and lose nothing.
static void extends_counts(void) {
  struct thread thread, other;
  start_thread(&thread, INSTRUCTIONS);
  start_thread(&other, CYCLES);
  for (unsigned lap = 1; lap <= 3; ++lap) {
    const uint64_t first = lap * (uint64_t)NEGATIVE - 500;
    write_counts(&thread, 0, first);
    perfmon_run(&thread, spin, TURNS);
    perfmon_run(&other, spin, TURNS);
    perfmon_run(&thread, spin, TURNS);
    expect_counts(&thread, first + 2 * (uint64_t)SPUN(TURNS));
    EXPECT(pmu_interrupts, lap);
  }
  expect_counts(&other, 3 * (uint64_t)SPUN(TURNS));
}

static void overflows_in_silence(void) {
  struct thread thread;
  start_thread(&thread, INSTRUCTIONS);
  write_counts(&thread, 0, NEGATIVE - 500);
  perfmon_run(&thread, spin, TURNS);
  perfmon_run(&thread, spin, TURNS);
  FOR_EACH_COUNTER(n) { EXPECT(thread.low[n], NEGATIVE - 500 + 2 * SPUN(TURNS)); }
  EXPECT(pmu_interrupts, 0);
}

static void breakpoint(void) {
  enum { EVENTS = 256 * 40 + 99 };
  FOR_EACH_COUNTER(first) {
    struct thread thread;
    set_case(first);
    start_thread(&thread, INSTRUCTIONS);
    thread.wants_breakpoint = true;
    FOR_EACH_COUNTER(n) { counts[n] = n == first ? -(uint64_t)EVENTS : 0; }
    perfmon_control(&thread, WRITE, counts);
    perfmon_run(&thread, glide, TURNS);
    EXPECT(thread.stopped_at, (word)glide + 4 * (word)(EVENTS % 256));
    EXPECT_BETWEEN(thread.sampled_at, thread.stopped_at - 4, thread.stopped_at);
    FOR_EACH_COUNTER(n) { EXPECT(thread.low[n], n == first ? NEGATIVE : EVENTS); }
  }
}

// No event that an emulator has uses them. They must come back, and disturb nothing.
static void thresholds(void) {
  const word times_32 = 0x80000000;
  for (word setting = 0; setting < (model->mmcr2 != 0 ? 128 : 64); ++setting) {
    struct thread thread;
    set_case(setting);
    start_thread(&thread, INSTRUCTIONS);
    const word mmcr0 = thread.mmcr0 |= setting % 64 << THRESHOLD_SHIFT;
    const word mmcr2 = thread.mmcr2 = setting < 64 ? 0 : times_32;
    perfmon_run(&thread, spin, TURNS);
    EXPECT(thread.mmcr0, mmcr0);
    EXPECT(thread.mmcr2, mmcr2);
    expect_counts(&thread, SPUN(TURNS));
  }
}

static void time_base_selector(void) {
  const unsigned n = is(PPC970) ? 7 : 0;
  for (word selector = 0; selector < 4; ++selector) {
    struct thread thread;
    set_case(selector);
    start_thread(&thread, TIME_BASE);
    thread.mmcr0 |= selector << TBSEL_SHIFT;
    const uint32_t start = read(SPR_TBL);
    perfmon_run(&thread, glide, TRANSITION_TURNS);
    expect_transitions(thread.low[n], selector, start);
    report_for_counter("transitions_with_tbsel_", selector, thread.low[n]);
  }
}

// Whatever feeds the byte lanes, direct events count and the lanes' own count nothing.
static void functional_units(void) {
  enum { LANE_EVENT = 0x10, TTM0 = 62, TTM1 = 59, TTM3 = 53, LANES = 44, EVERY_LANE = 0x55 };
  for (uint64_t units = 0; units < 1024; units += 11) {
    struct thread thread;
    set_case(units);
    start_thread(&thread, INSTRUCTIONS);
    perfmon_set_event(&thread, units % 8, LANE_EVENT + units % 16);
    const word mmcr1 = thread.mmcr1 |= (units & 3) << TTM0 | (units >> 2 & 3) << TTM1 |
                                       (units >> 4 & 3) << TTM3 |
                                       (units >> 6 & 3) * EVERY_LANE << LANES | units >> 8;
    perfmon_run(&thread, spin, TURNS);
    EXPECT(thread.mmcr1, mmcr1);
    FOR_EACH_COUNTER(n) { EXPECT(thread.low[n], n == units % 8 ? 0 : SPUN(TURNS)); }
  }
}

static const struct check checks[] = {
    CHECK(threads_count_their_own, PERFMON_FAMILIES),
    CHECK(control_actions, PERFMON_FAMILIES),
    CHECK(extends_counts, PERFMON_INTERRUPTS),
    CHECK(overflows_in_silence, PERFMON_FAMILIES & ~PERFMON_INTERRUPTS),
    CHECK(breakpoint, PERFMON_INTERRUPTS),
    CHECK(thresholds, PERFMON_FAMILIES),
    CHECK(time_base_selector, PERFMON_FAMILIES),
    CHECK(functional_units, PPC970),
    {0},
};

const struct group perfmon_group = {"perfmon", checks, false};
