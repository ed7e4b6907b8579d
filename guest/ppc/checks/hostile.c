// SPDX-License-Identifier: MIT
// Any value to any register, from either mode, amid storms of interrupts. The host must survive it.
#include "check.h"
#include "witness.h"

enum { STEPS_PER_BOUT = 8192, BOUTS_PER_SWEEP = 8 };
enum { LONGEST_STORM = 200, LONGEST_TICKS = 32000, TURNS = 1000 };

uint32_t seed = 1, wanted_accesses = 1;

static struct totals {
  number accesses, done_in_kernel, done_in_user, swept, interrupts;
  number uncleared;  // Interrupts that were ended with their cause in place.
  number bouts, error;
} totals;

// The interrupts that the handler has yet to bring about.
static volatile unsigned owed;

static uint32_t draw(void) {
  static uint64_t draws;
  uint64_t mixed = ((uint64_t)seed << 40) + ++draws;
  for (unsigned round = 0; round < 2; ++round) {
    mixed = (mixed ^ mixed >> 32) * 6364136223846793005;
  }
  return mixed >> 32;
}

// Noise alone would leave the counters frozen, idle or far from an overflow.
static word draw_value(unsigned reg) {
  word value = (word)((uint64_t)draw() << 32);
  value |= draw();
  switch (draw() % 4) {
    case 0:
      return NEGATIVE - draw() % 200;
    case 1:
      FOR_EACH_COUNTER(n) {
        const struct code* code = code_for(n, CYCLES + draw() % 3);
        if (model->counter[n].selector_reg == reg && code != NULL) {
          value = with_selector(value, n, code->selector);
        }
      }
      return value & ~(word)(reg == PMGC0 ? FC : FC | FCS | FCP | FCM0);
    default:
      return value;
  }
}

static void poke(unsigned reg, word mode, bool writes) {
  word value = draw_value(reg);
  set_case(reg);
  const enum outcome outcome = attempt(mode, writes ? writer(reg) : reader(reg), &value);
  EXPECT_BETWEEN(outcome, DONE, UNAVAILABLE);
  ++totals.accesses;
  *(mode & MSR_PR ? &totals.done_in_user : &totals.done_in_kernel) += outcome == DONE;
}

// The blocks of numbers that hold any model's registers.
static void poke_every_number(void) {
  for (unsigned reg = 0; reg < 2 * PMR; ++reg) {
    if (is(E500) ? reg >= PMR : reg / 32 == 768 / 32 || reg / 32 == 928 / 32) {
      for (unsigned i = 0; i < 4; ++i) {
        poke(reg, i & 1 ? USER : KERNEL_EE, i & 2);
        ++totals.swept;
      }
    }
  }
}

static void poke_at_random(void) {
  unsigned controls = 1;
  while (model->controls[controls].reg != 0) {
    ++controls;
  }
  const unsigned reg = draw() % 2 ? model->counter[draw() % model->counters].reg
                                  : model->controls[draw() % controls].reg;
  const word mark = draw() & MSR_PMM;
  const word mode = (draw() % 4 ? KERNEL_EE : USER) | mark;
  poke(reg - (mode & MSR_PR ? USER_ALIAS : 0), mode, draw() % 4);
}

// The count goes on in the handler, so the overflow falls at any point of it.
static void overflow_soon(void) {
  pmu_start(FC);
  set_pmc(0, NEGATIVE - draw() % 300);
  pmu_start(PMAE | PMC1CE);
}

static void handle(struct trap* trap) {
  (void)trap;
  if (witness_takes_interrupt()) {
    return;
  }
  ++totals.interrupts;
  if (owed == 0) {
    pmu_stop();  // First, since the e500's filters are about to go.
    pmu_start(FC);
    return;
  }
  --owed;
  if (draw() % 2 == 0) {
    overflow_soon();
    return;
  }
  totals.uncleared += pmc(0) >= NEGATIVE;
  if (!is(POWER | E500)) {
    pmu_start(PMAE | PMC1CE);  // Their interrupt is no level, and has cleared its own enable.
  }
}

static void storm(void) {
  enum { PATIENCE = 100 * LONGEST_STORM };
  pmu_reset();
  program(0, CYCLES);
  overflow_soon();
  owed = 1 + draw() % LONGEST_STORM;
  for (unsigned spins = 0; owed != 0 && spins < PATIENCE; ++spins) {
    call_in(KERNEL_EE, glide, 4);
  }
  EXPECT(owed, 0);
  owed = 0;
}

// It waits first, since the limit on the rate may be holding an interrupt back.
static void expect_own_counts(void) {
  pmu_reset();
  call_in(KERNEL_EE, glide, TURNS);
  program_all();
  set_pmc(0, NEGATIVE - TURNS);
  const number before = totals.interrupts;
  postpone_decrementer();
  measure(FCS | ON_OVERFLOW, USER, spin, TURNS);
  EXPECT(totals.interrupts - before, 1);
  FOR_EACH_COUNTER(n) {
    const word got = pmc(n), want = n == 0 ? NEGATIVE : TURNS;
    EXPECT(got, want);
    totals.error += got > want ? got - want : want - got;
  }
}

static void bout(void) {
  if (totals.bouts++ % BOUTS_PER_SWEEP == 0) {
    poke_every_number();
  }
  for (unsigned step = 0; step < STEPS_PER_BOUT; ++step) {
    pmu_interrupts = 0;  // Only a step that never ends is fatal.
    poke_at_random();
    if (draw() % 128 == 0) {
      write(SPR_DEC, draw() % LONGEST_TICKS);  // This ends the turn, if another CPU waits.
    }
    if (draw() % 2048 == 0) {
      storm();
    }
  }
  expect_own_counts();
}

static void hammer(void) {
  totals = (struct totals){0};
  on_pmu_interrupt = handle;
  while (totals.accesses < wanted_accesses) {
    bout();
  }
  report("accesses", totals.accesses);
  report("done_in_kernel", totals.done_in_kernel);
  report("done_in_user", totals.done_in_user);
  report("swept", totals.swept);
  report("interrupts", totals.interrupts);
  report("uncleared", totals.uncleared);
  report("bouts", totals.bouts);
  report("error", totals.error);
}

static void hammer_beside_witness(void) {
  on_pmu_interrupt = handle;
  witness_begin(&totals.accesses);
  hammer();
  witness_finish();
}

const struct group hostile_group = {"hostile", (const struct check[]){CHECK(hammer, ALL), {0}},
                                    false};
const struct group witnessed_group = {
    "witnessed", (const struct check[]){CHECK(hammer_beside_witness, POWER | PPC970), {0}}, false};
