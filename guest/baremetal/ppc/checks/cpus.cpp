// SPDX-License-Identifier: MIT
// Isolation and exact counts between two vCPUs that take turns.
#include "check.h"
#include "second_cpu.h"

namespace guest::cpus_checks {

constexpr unsigned kPattern = 0x5a5a0000, kNeighbourTurns = 200;

// Only the second CPU writes `rounds` and `mistakes`.
static volatile unsigned ticks, rounds, mistakes;

static void begin_job(void (*function)()) {
  rounds = mistakes = 0;
  second_cpu_begin(function);
}

static void finish_job() {
  second_cpu_finish();
  expect(mistakes, 0);
}

// It ends with an alert that it never takes.
static void fill() {
  mistakes += pmc(0) != 0;
  pmu_reset();
  for (const unsigned n : each_counter()) {
    set_pmc(n, kNegative | kPattern | n);
  }
  write(model->mmcr1, kPattern);
  write(model->control, kFc | kOnOverflow);
}

static void verify_filled() {
  for (const unsigned n : each_counter()) {
    mistakes += pmc(n) != (kNegative | kPattern | n);
  }
  mistakes += read(model->mmcr1) != kPattern;
  mistakes += (read(model->control) & (kPmae | kPmao)) != kPmao;
}

static void registers_are_private() {
  for (const unsigned n : each_counter()) {
    set_pmc(n, 1 + n);
  }
  const word control = read(model->control), mmcr1 = read(model->mmcr1);
  begin_job(fill);
  finish_job();
  allow_interrupts();
  expect(pmu_interrupts, 0);
  for (const unsigned n : each_counter()) {
    expect(pmc(n), 1 + n);
  }
  expect(read(model->control), control);
  expect(read(model->mmcr1), mmcr1);
  pmu_reset();
  begin_job(verify_filled);
  finish_job();
}

static void count_own_loops() {
  pmu_reset();
  program_all();
  const word on = control_for(0);
  while (!enough) {
    write(kSprDec, kIdleTicks);
    spin_between(writer(model->control), on, on | kFc, kNeighbourTurns);
    ++rounds;
  }
  for (const unsigned n : each_counter()) {
    mistakes += pmc(n) != (word)rounds * spun_between(kNeighbourTurns);
  }
  pmu_reset();
}

static void each_counts_its_own() {
  constexpr unsigned kTurns = 2000000;
  begin_job(count_own_loops);
  while (rounds == 0) {
  }
  program_all();
  const unsigned before = rounds;
  measure(kFcs, kUser, spin, kTurns);
  expect_between(rounds - before, 100, UINT32_MAX);
  for (const unsigned n : each_counter()) {
    expect(pmc(n), spun(kTurns));
  }
  finish_job();
}

static void switch_often() {
  pmu_reset();
  program_all();
  pmu_start(0);
  while (!enough) {
    asm volatile("mtdec %0" : : "r"(ticks));
    ++rounds;
  }
  pmu_reset();
}

static void set_pace(unsigned new_ticks) {
  ticks = new_ticks;
  for (const unsigned start = rounds; rounds - start < 2;) {
  }
}

// With turns of a few instructions and a varying start, switches fall at every distance from the
// overflow. In every other case that is the first event after the write to MMCR0.
static void alert_survives_switches() {
  constexpr unsigned kCases = 512;
  routine* const write_mmcr0 = writer(model->control);
  unsigned switched = 0;
  ticks = kIdleTicks;
  begin_job(switch_often);
  for (unsigned i = 0; i < kCases; ++i) {
    begin_case(i);
    program(0, kInstructions);
    set_pmc(0, kNegative - (i % 2 == 0 ? 1 : 1 + i / 16));
    set_pace(24 + i % 7);
    spin(1 + i / 2 % 32);
    const unsigned before = rounds;
    write_mmcr0(kPmae | kFcece | kPmc1ce);
    switched += rounds != before;
    spin(40);
    set_pace(kIdleTicks);
    expect(pmc(0), kNegative);
    expect(read(model->control), kFc | kFcece | kPmc1ce | kPmao);
    expect(pmu_interrupts, 0);
    allow_interrupts();
    allow_interrupts();
    expect(pmu_interrupts, 1);
  }
  finish_job();
  expect_between(switched, kCases / 16, kCases);
  report("switched_at_the_overflow", switched);
}

// A vCPU may finish its handler before the other's turn, for 100,000 instructions at most. This one
// has interrupts masked nearly always, and takes another after every kGap instructions.
static void storm_leaves_turns() {
  constexpr unsigned kInterrupts = 1000, kGap = 10000, kLongestGrace = 100000;
  unsigned in_a_row = 0, longest = 0;
  ticks = kIdleTicks;
  begin_job(switch_often);
  set_pace(kIdleTicks);
  for (unsigned i = 0; i < kInterrupts; ++i) {
    const unsigned before = rounds;
    program(0, kInstructions);
    set_pmc(0, kNegative - 1);
    pmu_start(kOnOverflow);
    allow_interrupts();
    spin_between(writer(model->control), kFc, kFc, kGap);
    in_a_row = rounds == before ? in_a_row + 1 : 0;
    longest = in_a_row > longest ? in_a_row : longest;
  }
  finish_job();
  expect(pmu_interrupts, kInterrupts);
  expect_between(longest, kLongestGrace / kGap / 2, kLongestGrace / kGap);
}

constexpr Check kChecks[] = {{"registers_are_private", registers_are_private, kPower | kPpc970},
                             {"each_counts_its_own", each_counts_its_own, kPower | kPpc970},
                             {"alert_survives_switches", alert_survives_switches, kPower},
                             {"storm_leaves_turns", storm_leaves_turns, kPower | kPpc970}};

const Group kCpus{"cpus", kChecks};

}  // namespace guest::cpus_checks
