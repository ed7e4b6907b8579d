// SPDX-License-Identifier: MIT
#include "witness.h"

#include "check.h"
#include "second_cpu.h"

// SPRG0 is set on the second CPU alone.
enum { SPR_SPRG0 = 272, LONGEST_LOOP = 50000, LONGEST_TICKS = 32000 };

// Only the second CPU writes them.
static volatile struct totals {
  number loops, instructions, overflows, interrupts;
  number interleaved;  // Loops in the midst of which the first CPU made progress.
  number error;        // The sum of every count's distance from the truth.
} totals;

static const volatile number* others_progress;

bool witness_takes_interrupt(void) {
  if (!is(POWER | PPC970) || read(SPR_SPRG0) == 0) {
    return false;
  }
  ++totals.interrupts;
  pmu_start(FC);
  return true;
}

// The strides are primes, so that lengths and turns vary. Every other loop overflows a counter.
static void count_one_loop(word loop) {
  const word turns = 1 + loop * 7919 % LONGEST_LOOP;
  const word length = SPUN_BETWEEN(turns);
  const bool overflows = loop % 2 != 0;
  const word start = overflows ? NEGATIVE - length / 2 : loop % LONGEST_LOOP;
  FOR_EACH_COUNTER(n) { set_pmc(n, start); }
  write(SPR_DEC, 200 + loop * 104729 % LONGEST_TICKS);
  const word on = control_for(ON_OVERFLOW);
  const word off = control_for(FC | (overflows ? PMAO : 0));
  routine* const write_control = writer(model->control);
  const number before = *others_progress;
  spin_between(write_control, on, off, turns);
  totals.interleaved += *others_progress != before;
  FOR_EACH_COUNTER(n) {
    const word got = pmc(n), want = start + length;
    totals.error += got > want ? got - want : want - got;
  }
  allow_interrupts();
  totals.instructions += length;
  totals.overflows += overflows;
  ++totals.loops;
}

static void count_until_enough(void) {
  write(SPR_SPRG0, 1);
  pmu_reset();
  program_all();
  while (!enough) {
    count_one_loop(totals.loops);
  }
  pmu_reset();
}

void witness_begin(const volatile number* progress) {
  others_progress = progress;
  totals = (struct totals){0};
  second_cpu_begin(count_until_enough);
  while (totals.loops == 0) {
  }
}

void witness_finish(void) {
  second_cpu_finish();
  EXPECT(totals.error, 0);
  EXPECT(totals.interrupts, totals.overflows);
  report("witness_loops", totals.loops);
  report("witness_interleaved", totals.interleaved);
  report("witness_instructions", totals.instructions);
  report("witness_interrupts", totals.interrupts);
  report("witness_error", totals.error);
}
