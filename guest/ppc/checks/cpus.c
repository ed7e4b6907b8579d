// SPDX-License-Identifier: MIT
// Isolation and exact counts between two vCPUs that take turns.
#include "check.h"
#include "second_cpu.h"

enum { PATTERN = 0x5a5a0000, NEIGHBOUR_TURNS = 200 };

// Only the second CPU writes `rounds` and `mistakes`.
static volatile unsigned ticks, rounds, mistakes;

static void begin_job(void (*function)(void)) {
  rounds = mistakes = 0;
  second_cpu_begin(function);
}

static void finish_job(void) {
  second_cpu_finish();
  EXPECT(mistakes, 0);
}

// It ends with an alert that it never takes.
static void fill(void) {
  mistakes += pmc(0) != 0;
  pmu_reset();
  FOR_EACH_COUNTER(n) { set_pmc(n, NEGATIVE | PATTERN | n); }
  write(model->mmcr1, PATTERN);
  write(model->control, FC | ON_OVERFLOW);
}

static void verify_filled(void) {
  FOR_EACH_COUNTER(n) { mistakes += pmc(n) != (NEGATIVE | PATTERN | n); }
  mistakes += read(model->mmcr1) != PATTERN;
  mistakes += (read(model->control) & (PMAE | PMAO)) != PMAO;
}

static void registers_are_private(void) {
  FOR_EACH_COUNTER(n) { set_pmc(n, 1 + n); }
  const word control = read(model->control), mmcr1 = read(model->mmcr1);
  begin_job(fill);
  finish_job();
  allow_interrupts();
  EXPECT(pmu_interrupts, 0);
  FOR_EACH_COUNTER(n) { EXPECT(pmc(n), 1 + n); }
  EXPECT(read(model->control), control);
  EXPECT(read(model->mmcr1), mmcr1);
  pmu_reset();
  begin_job(verify_filled);
  finish_job();
}

static void count_own_loops(void) {
  pmu_reset();
  program_all();
  const word on = control_for(0);
  while (!enough) {
    write(SPR_DEC, IDLE_TICKS);
    spin_between(writer(model->control), on, on | FC, NEIGHBOUR_TURNS);
    ++rounds;
  }
  FOR_EACH_COUNTER(n) { mistakes += pmc(n) != (word)rounds * SPUN_BETWEEN(NEIGHBOUR_TURNS); }
  pmu_reset();
}

static void each_counts_its_own(void) {
  enum { TURNS = 2000000 };
  begin_job(count_own_loops);
  while (rounds == 0) {
  }
  program_all();
  const unsigned before = rounds;
  measure(FCS, USER, spin, TURNS);
  EXPECT_BETWEEN(rounds - before, 100, UINT32_MAX);
  FOR_EACH_COUNTER(n) { EXPECT(pmc(n), SPUN(TURNS)); }
  finish_job();
}

static void switch_often(void) {
  pmu_reset();
  program_all();
  pmu_start(0);
  while (!enough) {
    __asm__ volatile("mtdec %0" : : "r"(ticks));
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
static void alert_survives_switches(void) {
  enum { CASES = 512 };
  routine* const write_mmcr0 = writer(model->control);
  unsigned switched = 0;
  ticks = IDLE_TICKS;
  begin_job(switch_often);
  for (unsigned i = 0; i < CASES; ++i) {
    begin_case(i);
    program(0, INSTRUCTIONS);
    set_pmc(0, NEGATIVE - (i % 2 == 0 ? 1 : 1 + i / 16));
    set_pace(24 + i % 7);
    spin(1 + i / 2 % 32);
    const unsigned before = rounds;
    write_mmcr0(PMAE | FCECE | PMC1CE);
    switched += rounds != before;
    spin(40);
    set_pace(IDLE_TICKS);
    EXPECT(pmc(0), NEGATIVE);
    EXPECT(read(model->control), FC | FCECE | PMC1CE | PMAO);
    EXPECT(pmu_interrupts, 0);
    allow_interrupts();
    allow_interrupts();
    EXPECT(pmu_interrupts, 1);
  }
  finish_job();
  EXPECT_BETWEEN(switched, CASES / 16, CASES);
  report("switched_at_the_overflow", switched);
}

// A vCPU may finish its handler before the other's turn, for 100,000 instructions at most. This one
// has interrupts masked nearly always, and takes another after every GAP instructions.
static void storm_leaves_turns(void) {
  enum { INTERRUPTS = 1000, GAP = 10000, LONGEST_GRACE = 100000 };
  unsigned in_a_row = 0, longest = 0;
  ticks = IDLE_TICKS;
  begin_job(switch_often);
  set_pace(IDLE_TICKS);
  for (unsigned i = 0; i < INTERRUPTS; ++i) {
    const unsigned before = rounds;
    program(0, INSTRUCTIONS);
    set_pmc(0, NEGATIVE - 1);
    pmu_start(ON_OVERFLOW);
    allow_interrupts();
    spin_between(writer(model->control), FC, FC, GAP);
    in_a_row = rounds == before ? in_a_row + 1 : 0;
    longest = in_a_row > longest ? in_a_row : longest;
  }
  finish_job();
  EXPECT(pmu_interrupts, INTERRUPTS);
  EXPECT_BETWEEN(longest, LONGEST_GRACE / GAP / 2, LONGEST_GRACE / GAP);
}

static const struct check checks[] = {
    CHECK(registers_are_private, POWER | PPC970),
    CHECK(each_counts_its_own, POWER | PPC970),
    CHECK(alert_survives_switches, POWER),
    CHECK(storm_leaves_turns, POWER | PPC970),
    {0},
};

const struct group cpus_group = {"cpus", checks, false};
