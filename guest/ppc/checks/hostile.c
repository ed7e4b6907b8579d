// SPDX-License-Identifier: MIT
// Any value to any register, from either mode, with interrupts on. The host must survive it.
#include "check.h"

enum { RANDOM_ACCESSES = 6000, TURNS = 1000 };

static uint32_t draw(void) {
  static uint32_t state = 1;
  state ^= state << 13;
  state ^= state >> 17;
  state ^= state << 5;
  return state;
}

// Noise alone would leave the counters frozen, idle or far from an overflow.
static word draw_value(unsigned reg) {
  word value = (word)((uint64_t)draw() << 32) | draw();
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
  EXPECT_BETWEEN(attempt(mode, writes ? writer(reg) : reader(reg), &value), DONE, UNAVAILABLE);
}

static void expect_recovery(void) {
  begin_case(0);
  program_all();
  set_pmc(0, NEGATIVE - TURNS);
  measure(FCS | ON_OVERFLOW, USER, spin, TURNS);
  EXPECT(pmu_interrupts, 1);
  FOR_EACH_COUNTER(n) { EXPECT(pmc(n), n == 0 ? NEGATIVE : TURNS); }
}

// The blocks of numbers that hold any model's registers.
static void every_number(void) {
  for (unsigned reg = 0; reg < 2 * PMR; ++reg) {
    if (is(E500) ? reg >= PMR : reg / 32 == 768 / 32 || reg / 32 == 928 / 32) {
      for (unsigned i = 0; i < 4; ++i) {
        poke(reg, i & 1 ? USER : KERNEL_EE, i & 2);
      }
    }
  }
  expect_recovery();
}

static void random_accesses(void) {
  unsigned controls = 1;
  while (model->controls[controls].reg != 0) {
    ++controls;
  }
  for (unsigned i = 0; i < RANDOM_ACCESSES; ++i) {
    const unsigned reg = draw() % 2 ? model->counter[draw() % model->counters].reg
                                    : model->controls[draw() % controls].reg;
    const word mode = (draw() % 4 ? KERNEL_EE : USER) | (draw() & MSR_PMM);
    poke(reg - (mode & MSR_PR ? USER_ALIAS : 0), mode, draw() % 4);
  }
  EXPECT_BETWEEN(pmu_interrupts, 50, RANDOM_ACCESSES);
  expect_recovery();
}

const struct group hostile_group = {
    "hostile", (const struct check[]){CHECK(every_number, ALL), CHECK(random_accesses, ALL), {0}},
    false};
