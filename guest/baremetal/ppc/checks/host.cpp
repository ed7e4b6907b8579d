// SPDX-License-Identifier: MIT
// Steps for a host that acts between them and judges the figures. They count only in user mode,
// so that the wait for the next step adds nothing.
#include "check.h"

namespace guest::host_checks {

constexpr unsigned kWorkTurns = 400000, kSamplePeriod = 100000;

static void show() {
  only_measures();
  for (const unsigned n : each_counter()) {
    report("counter", n, pmc(n));
  }
}

// Instructions on the first and third counters, cycles on the second and fourth.
static void start() {
  begin_case(0);
  for (unsigned n = 0; n < 4; ++n) {
    program(n, n % 2 == 0 ? kInstructions : kCycles);
  }
  pmu_start(kFcs | (is(kPower) ? kFc56 : 0));
  show();
}

static void work() {
  call_in(kUser, glide, kWorkTurns);
  report("worked", glided(kWorkTurns));
  show();
}

static void reload(Trap* /*trap*/) {
  set_pmc(0, kNegative - kSamplePeriod);
  pmu_start(kFcs | kPmae | kPmc1ce);
}

static void sample() {
  begin_case(0);
  program(0, kInstructions);
  program(1, kInstructions);
  on_pmu_interrupt = reload;
  reload(nullptr);
  work();
  report("period", kSamplePeriod);
  report("interrupts", pmu_interrupts);
}

// Leaves something in every register, and an interrupt pending.
static void fill() {
  begin_case(0);
  for (const Control& control : model->controls) {
    write(control.reg, control.fields);
  }
  for (const unsigned n : each_counter()) {
    set_pmc(n, kNegative + 1);
  }
  pmu_start(kOnOverflow);
  show();
}

constexpr Check kChecks[] = {
    {"start", start}, {"work", work}, {"show", show}, {"sample", sample}, {"fill", fill}};

const Group kHost{"host", kChecks, Start::kUntouched};

}  // namespace guest::host_checks
