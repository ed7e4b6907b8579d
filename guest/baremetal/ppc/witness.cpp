// SPDX-License-Identifier: MIT
#include "witness.h"

#include "check.h"
#include "second_cpu.h"

namespace guest {

// SPRG0 is set on the second CPU alone.
constexpr unsigned kSprSprg0 = 272, kLongestLoop = 50000, kLongestTicks = 32000;

// Only the second CPU writes them.
static struct {
  volatile uint64_t loops, instructions, overflows, interrupts;
  volatile uint64_t interleaved;  // Loops in the midst of which the first CPU made progress.
  volatile uint64_t error;        // The sum of every count's distance from the truth.
} totals;

static const volatile uint64_t* others_progress;

bool witness_takes_interrupt() {
  if (!is(kPower | kPpc970) || read(kSprSprg0) == 0) {
    return false;
  }
  ++totals.interrupts;
  pmu_start(kFc);
  return true;
}

// The strides are primes, so that lengths and turns vary. Every other loop overflows a counter.
static void count_one_loop(word loop) {
  const word turns = 1 + loop * 7919 % kLongestLoop;
  const word length = spun_between(turns);
  const bool overflows = loop % 2 != 0;
  const word start = overflows ? kNegative - length / 2 : loop % kLongestLoop;
  for (const unsigned n : each_counter()) {
    set_pmc(n, start);
  }
  write(kSprDec, 200 + loop * 104729 % kLongestTicks);
  const word on = control_for(kOnOverflow);
  const word off = control_for(kFc | (overflows ? kPmao : 0));
  routine* const write_control = writer(model->control);
  const uint64_t before = *others_progress;
  spin_between(write_control, on, off, turns);
  totals.interleaved += *others_progress != before;
  for (const unsigned n : each_counter()) {
    const word got = pmc(n), want = start + length;
    totals.error += got > want ? got - want : want - got;
  }
  allow_interrupts();
  totals.instructions += length;
  totals.overflows += overflows;
  ++totals.loops;
}

static void count_until_enough() {
  write(kSprSprg0, 1);
  pmu_reset();
  program_all();
  while (!enough) {
    count_one_loop(totals.loops);
  }
  pmu_reset();
}

void witness_begin(const volatile uint64_t* progress) {
  others_progress = progress;
  totals = {};
  second_cpu_begin(count_until_enough);
  while (totals.loops == 0) {
  }
}

void witness_finish() {
  second_cpu_finish();
  expect(totals.error, 0);
  expect(totals.interrupts, totals.overflows);
  report("witness_loops", totals.loops);
  report("witness_interleaved", totals.interleaved);
  report("witness_instructions", totals.instructions);
  report("witness_interrupts", totals.interrupts);
  report("witness_error", totals.error);
}

}  // namespace guest
