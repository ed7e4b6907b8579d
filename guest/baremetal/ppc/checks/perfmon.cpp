// SPDX-License-Identifier: MIT
// What XNU's perfmon does with a PMU.
#include "drivers/perfmon.h"

#include "check.h"

namespace guest::perfmon_checks {

constexpr unsigned kTurns = 1000;

static uint64_t counts[kMaxCounters];

// A counter that can't take the event counts cycles.
static void start_thread(Thread* thread, Event event) {
  perfmon_enable(thread);
  for (const unsigned n : each_counter()) {
    const Code* code = code_for(n, event);
    perfmon_set_event(thread, n, (code != nullptr ? code : code_for(n, kCycles))->selector);
  }
  perfmon_control(thread, kStart, counts);
}

static void expect_counts(Thread* thread, uint64_t count) {
  perfmon_control(thread, kRead, counts);
  for (const unsigned n : each_counter()) {
    expect(counts[n], count);
  }
}

static void write_counts(Thread* thread, unsigned actions, uint64_t count) {
  for (const unsigned n : each_counter()) {
    counts[n] = count;
  }
  perfmon_control(thread, actions | kWrite, counts);
}

static void threads_count_their_own() {
  constexpr unsigned kRounds = 20, kFirstTurns = 50000, kSecondTurns = 7000;
  Thread first, second, unmonitored;
  start_thread(&first, kInstructions);
  start_thread(&second, kCycles);
  perfmon_enable(&unmonitored);
  for (unsigned round = 0; round < kRounds; ++round) {
    perfmon_run(&first, spin, kFirstTurns);
    perfmon_run(&unmonitored, spin, kTurns);
    perfmon_run(&second, spin, kSecondTurns);
  }
  expect_counts(&unmonitored, 0);
  expect_counts(&first, (uint64_t)kRounds * spun(kFirstTurns));
  report("first_thread_instructions", counts[0]);
  expect_counts(&second, (uint64_t)kRounds * spun(kSecondTurns));
  report("second_thread_cycles", counts[0]);
}

static void control_actions() {
  const uint64_t written = 0x123400000000;
  Thread thread;
  start_thread(&thread, kInstructions);
  perfmon_run(&thread, spin, kTurns);
  perfmon_control(&thread, kStop, counts);
  perfmon_run(&thread, spin, kTurns);
  expect_counts(&thread, spun(kTurns));

  perfmon_control(&thread, kClear | kStart, counts);
  perfmon_run(&thread, spin, 10);
  expect_counts(&thread, spun(10));

  write_counts(&thread, kStop | kClear | kRead | kStart, written);
  perfmon_run(&thread, spin, kTurns);
  expect_counts(&thread, written + spun(kTurns));
}

// The freeze is what lets the handler zero the counter and lose nothing.
static void extends_counts() {
  Thread thread, other;
  start_thread(&thread, kInstructions);
  start_thread(&other, kCycles);
  for (unsigned lap = 1; lap <= 3; ++lap) {
    const uint64_t first = lap * (uint64_t)kNegative - 500;
    write_counts(&thread, 0, first);
    perfmon_run(&thread, spin, kTurns);
    perfmon_run(&other, spin, kTurns);
    perfmon_run(&thread, spin, kTurns);
    expect_counts(&thread, first + 2 * (uint64_t)spun(kTurns));
    expect(pmu_interrupts, lap);
  }
  expect_counts(&other, 3 * (uint64_t)spun(kTurns));
}

static void overflows_in_silence() {
  Thread thread;
  start_thread(&thread, kInstructions);
  write_counts(&thread, 0, kNegative - 500);
  perfmon_run(&thread, spin, kTurns);
  perfmon_run(&thread, spin, kTurns);
  for (const unsigned n : each_counter()) {
    expect(thread.low[n], kNegative - 500 + 2 * spun(kTurns));
  }
  expect(pmu_interrupts, 0);
}

static void breakpoint() {
  constexpr unsigned kEvents = 256 * 40 + 99;
  for (const unsigned first : each_counter()) {
    Thread thread;
    set_case(first);
    start_thread(&thread, kInstructions);
    thread.wants_breakpoint = true;
    for (const unsigned n : each_counter()) {
      counts[n] = n == first ? -(uint64_t)kEvents : 0;
    }
    perfmon_control(&thread, kWrite, counts);
    perfmon_run(&thread, glide, kTurns);
    expect(thread.stopped_at, address_of(glide) + 4 * (word)(kEvents % 256));
    expect_between(thread.sampled_at, thread.stopped_at - 4, thread.stopped_at);
    for (const unsigned n : each_counter()) {
      expect(thread.low[n], n == first ? kNegative : kEvents);
    }
  }
}

// No event that an emulator has uses them. They must come back, and disturb nothing.
static void thresholds() {
  const word times_32 = 0x80000000;
  for (word setting = 0; setting < (model->mmcr2 != 0 ? 128 : 64); ++setting) {
    Thread thread;
    set_case(setting);
    start_thread(&thread, kInstructions);
    const word mmcr0 = thread.mmcr0 |= setting % 64 << kThresholdShift;
    const word mmcr2 = thread.mmcr2 = setting < 64 ? 0 : times_32;
    perfmon_run(&thread, spin, kTurns);
    expect(thread.mmcr0, mmcr0);
    expect(thread.mmcr2, mmcr2);
    expect_counts(&thread, spun(kTurns));
  }
}

static void time_base_selector() {
  const unsigned n = is(kPpc970) ? 7 : 0;
  for (word selector = 0; selector < 4; ++selector) {
    Thread thread;
    set_case(selector);
    start_thread(&thread, kTimeBase);
    thread.mmcr0 |= selector << kTbselShift;
    const uint32_t start = read(kSprTbl);
    perfmon_run(&thread, glide, kTransitionTurns);
    expect_transitions(thread.low[n], selector, start);
    report("transitions_with_tbsel_", selector, thread.low[n]);
  }
}

// Whatever feeds the byte lanes, direct events count and the lanes' own count nothing.
static void functional_units() {
  constexpr unsigned kLaneEvent = 0x10, kTtm0 = 62, kTtm1 = 59, kTtm3 = 53, kLanes = 44,
                     kEveryLane = 0x55;
  for (uint64_t units = 0; units < 1024; units += 11) {
    Thread thread;
    set_case(units);
    start_thread(&thread, kInstructions);
    perfmon_set_event(&thread, units % 8, kLaneEvent + units % 16);
    const word mmcr1 = thread.mmcr1 |= (units & 3) << kTtm0 | (units >> 2 & 3) << kTtm1 |
                                       (units >> 4 & 3) << kTtm3 |
                                       (units >> 6 & 3) * kEveryLane << kLanes | units >> 8;
    perfmon_run(&thread, spin, kTurns);
    expect(thread.mmcr1, mmcr1);
    for (const unsigned n : each_counter()) {
      expect(thread.low[n], n == units % 8 ? 0 : spun(kTurns));
    }
  }
}

constexpr Check kChecks[] = {
    {"threads_count_their_own", threads_count_their_own, kPerfmonFamilies},
    {"control_actions", control_actions, kPerfmonFamilies},
    {"extends_counts", extends_counts, kPerfmonInterrupts},
    {"overflows_in_silence", overflows_in_silence, kPerfmonFamilies & ~kPerfmonInterrupts},
    {"breakpoint", breakpoint, kPerfmonInterrupts},
    {"thresholds", thresholds, kPerfmonFamilies},
    {"time_base_selector", time_base_selector, kPerfmonFamilies},
    {"functional_units", functional_units, kPpc970}};

const Group kPerfmon{"perfmon", kChecks};

}  // namespace guest::perfmon_checks
