// SPDX-License-Identifier: MIT
// Any value to any register, from either mode, amid storms of interrupts. The host must survive it.
#include "harness/hostile.h"
#include "check.h"
#include "harness/random.h"
#include "witness.h"

namespace guest::hostile_checks {

constexpr unsigned kStepsPerBout = 8192, kBoutsPerSweep = 8;
constexpr unsigned kLongestStorm = 200, kLongestTicks = 32000, kTurns = 1000;

static Hostility totals;
static uint64_t swept;

// The interrupts that the handler has yet to bring about.
static volatile unsigned owed;

// Noise alone would leave the counters frozen, idle or far from an overflow.
static word draw_value(unsigned reg) {
  word value = random_bits();
  switch (random_below(4)) {
    case 0:
      return kNegative - random_below(200);
    case 1:
      for (const unsigned n : each_counter()) {
        const Code* code = code_for(n, static_cast<Event>(kCycles + random_below(3)));
        if (model->counter[n].selector_reg == reg && code != nullptr) {
          value = with_selector(value, n, code->selector);
        }
      }
      return value & ~(word)(reg == kPmgc0 ? kFc : kFc | kFcs | kFcp | kFcm0);
    default:
      return value;
  }
}

static void poke(unsigned reg, word mode, bool writes) {
  word value = draw_value(reg);
  set_case(reg);
  const Outcome outcome = attempt(mode, writes ? writer(reg) : reader(reg), &value);
  expect_between(outcome, kDone, kUnavailable);
  totals.count_access(mode & kMsrPr, outcome == kDone);
}

// The blocks of numbers that hold any model's registers.
static void poke_every_number() {
  for (unsigned reg = 0; reg < 2 * kPmr; ++reg) {
    if (is(kE500) ? reg >= kPmr : reg / 32 == 768 / 32 || reg / 32 == 928 / 32) {
      for (unsigned i = 0; i < 4; ++i) {
        poke(reg, i & 1 ? kUser : kKernelEe, i & 2);
        ++swept;
      }
    }
  }
}

static void poke_at_random() {
  const unsigned reg = one_in(2) ? model->counter[random_below(model->counters)].reg
                                 : random_of(model->controls).reg;
  const word mark = random_word() & kMsrPmm;
  const word mode = (one_in(4) ? kUser : kKernelEe) | mark;
  poke(reg - (mode & kMsrPr ? kUserAlias : 0), mode, !one_in(4));
}

// The count goes on in the handler, so the overflow falls at any point of it.
static void overflow_soon() {
  pmu_start(kFc);
  set_pmc(0, kNegative - random_below(300));
  pmu_start(kPmae | kPmc1ce);
}

static void handle(Trap* /*trap*/) {
  if (witness_takes_interrupt()) {
    return;
  }
  ++totals.interrupts;
  if (owed == 0) {
    pmu_stop();  // First, since the e500's filters are about to go.
    pmu_start(kFc);
    return;
  }
  --owed;
  if (one_in(2)) {
    overflow_soon();
    return;
  }
  totals.uncleared += pmc(0) >= kNegative;
  if (!is(kPower | kE500)) {
    pmu_start(kPmae | kPmc1ce);  // Their interrupt is no level, and has cleared its own enable.
  }
}

static void storm() {
  constexpr unsigned kPatience = 100 * kLongestStorm;
  pmu_reset();
  program(0, kCycles);
  overflow_soon();
  owed = 1 + random_below(kLongestStorm);
  for (unsigned spins = 0; owed != 0 && spins < kPatience; ++spins) {
    call_in(kKernelEe, glide, 4);
  }
  expect(owed, 0);
  owed = 0;
}

// It waits first, since the limit on the rate may be holding an interrupt back.
static void expect_own_counts() {
  pmu_reset();
  call_in(kKernelEe, glide, kTurns);
  program_all();
  set_pmc(0, kNegative - kTurns);
  const uint64_t before = totals.interrupts;
  postpone_decrementer();
  measure(kFcs | kOnOverflow, kUser, spin, kTurns);
  expect(totals.interrupts - before, 1);
  for (const unsigned n : each_counter()) {
    totals.expect_count(pmc(n), n == 0 ? kNegative : kTurns);
  }
}

static void bout() {
  if (totals.bouts++ % kBoutsPerSweep == 0) {
    poke_every_number();
  }
  for (unsigned step = 0; step < kStepsPerBout; ++step) {
    pmu_interrupts = 0;  // Only a step that never ends is fatal.
    poke_at_random();
    if (one_in(128)) {
      write(kSprDec, random_below(kLongestTicks));  // This ends the turn, if another CPU waits.
    }
    if (one_in(2048)) {
      storm();
    }
  }
  expect_own_counts();
}

static void hammer() {
  totals = {};
  swept = 0;
  on_pmu_interrupt = handle;
  while (totals.accesses < wanted_accesses) {
    bout();
  }
  totals.report_all();
  report("swept", swept);
}

static void hammer_beside_witness() {
  on_pmu_interrupt = handle;
  witness_begin(&totals.accesses);
  hammer();
  witness_finish();
}

constexpr Check kHostileChecks[] = {{"hammer", hammer}};
const Group kHostile{"hostile", kHostileChecks};
constexpr Check kWitnessedChecks[] = {
    {"hammer_beside_witness", hammer_beside_witness, kPower | kPpc970}};
const Group kWitnessed{"witnessed", kWitnessedChecks};

}  // namespace guest::hostile_checks
