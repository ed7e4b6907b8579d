// SPDX-License-Identifier: MIT
// Steps for a host that acts between them and judges the figures. They count only in user mode,
// so that the wait for the next step adds nothing.
#include "check.h"

enum { WORK_TURNS = 400000, SAMPLE_PERIOD = 100000 };

static void show(void) {
  FOR_EACH_COUNTER(n) { report_for_counter("counter", n, pmc(n)); }
}

// Instructions on the first and third counters, cycles on the second and fourth.
static void start(void) {
  begin_case(0);
  for (unsigned n = 0; n < 4; ++n) {
    program(n, n % 2 == 0 ? INSTRUCTIONS : CYCLES);
  }
  pmu_start(FCS | (is(POWER) ? FC56 : 0));
  show();
}

static void work(void) {
  call_in(USER, glide, WORK_TURNS);
  report("worked", GLIDED(WORK_TURNS));
  show();
}

static void reload(struct trap* trap) {
  (void)trap;
  set_pmc(0, NEGATIVE - SAMPLE_PERIOD);
  pmu_start(FCS | PMAE | PMC1CE);
}

static void sample(void) {
  begin_case(0);
  program(0, INSTRUCTIONS);
  program(1, INSTRUCTIONS);
  on_pmu_interrupt = reload;
  reload(NULL);
  work();
  report("period", SAMPLE_PERIOD);
  report("interrupts", pmu_interrupts);
}

// Leaves something in every register, and an interrupt pending.
static void fill(void) {
  begin_case(0);
  for (const struct control* control = model->controls; control->reg != 0; ++control) {
    write(control->reg, control->fields);
  }
  FOR_EACH_COUNTER(n) { set_pmc(n, NEGATIVE + 1); }
  pmu_start(ON_OVERFLOW);
  show();
}

static const struct check checks[] = {
    CHECK(start, ALL),  CHECK(work, ALL), CHECK(show, ALL),
    CHECK(sample, ALL), CHECK(fill, ALL), {0},
};

const struct group host_group = {"host", checks, true};
