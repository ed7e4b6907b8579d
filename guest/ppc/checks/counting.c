// SPDX-License-Identifier: MIT
// What counts, and when it is frozen. A cycle is an instruction.
#include "check.h"

enum { TURNS = 1000 };

static const word modes[] = {KERNEL, KERNEL | MSR_PMM, USER, USER | MSR_PMM};

static bool is_frozen(word bits, word mode) {
  return bits & (FC | (mode & MSR_PR ? FCP : FCS) | (mode & MSR_PMM ? FCM1 : FCM0));
}

static void expect_all(word count) {
  FOR_EACH_COUNTER(n) { EXPECT(pmc(n), count); }
}

// Returns a bit for each counter that counts a loop in this mode. Two lengths of loop cancel the
// code around it.
static unsigned counting_in(word mode, word control) {
  word counts[MAX_COUNTERS] = {0};
  for (unsigned turns = TURNS; turns <= 2 * TURNS; turns += TURNS) {
    FOR_EACH_COUNTER(n) { set_pmc(n, 0); }
    write(model->control, control);
    call_in(mode, spin, turns);
    pmu_stop();
    FOR_EACH_COUNTER(n) { counts[n] = pmc(n) - counts[n]; }
  }
  unsigned counting = 0;
  FOR_EACH_COUNTER(n) {
    EXPECT(counts[n], counts[n] == 0 ? 0 : TURNS);
    counting |= (unsigned)(counts[n] != 0) << n;
  }
  return counting;
}

static unsigned every_counter(void) { return (1U << model->counters) - 1; }

static void user_exact(void) {
  for (word turns = 1; turns <= 100000; turns *= 10) {
    program_all();
    measure(FCS, USER, spin, turns);
    expect_all(SPUN(turns));
  }
}

static void kernel_exact(void) {
  for (word turns = 1; turns <= 100000; turns *= 10) {
    program_all();
    const word on = control_for(FCP);
    spin_between(writer(model->control), on, on | FC, turns);
    expect_all(SPUN_BETWEEN(turns));
  }
}

// Across changes of mode, no instruction is lost and none is counted twice.
static void modes_add_up(void) {
  word sum = 0;
  for (unsigned i = 0; i < 3; ++i) {
    program_all();
    measure((word[]){FCS, FCP, 0}[i], USER, spin, TURNS);
    sum += i < 2 ? pmc(0) : 0;
  }
  EXPECT(pmc(0), sum);
  EXPECT_BETWEEN(sum, SPUN(TURNS) + 1, TURNS + 200);
}

static void read_while_running(void) {
  program_all();
  pmu_start(FCS);
  FOR_EACH_COUNTER(n) {
    set_pmc(n, 5000);
    EXPECT(call_in(USER, reader(model->counter[n].reg - USER_ALIAS), 0), 5001);
    EXPECT(pmc(n), 5003);
  }
}

static void wraps_at_32_bits(void) {
  program_all();
  FOR_EACH_COUNTER(n) { set_pmc(n, UINT32_MAX - 9); }
  measure(FCS, USER, spin, TURNS);
  expect_all(SPUN(TURNS) - 10);
}

static enum event event_of(unsigned n, unsigned selector) {
  const unsigned mask = (1U << model->counter[n].selector_bits) - 1;
  for (const struct code* code = model->codes; code->counters != 0; ++code) {
    if (code->selector == (selector & mask) && (code->counters >> n & 1) != 0) {
      return code->event;
    }
  }
  return NO_EVENT;
}

// Which counters take which event; all others count nothing. On POWER the low bit of a selector
// only qualifies an event.
static void every_selector(void) {
  const unsigned selectors = 1U << model->counter[0].selector_bits;
  for (unsigned selector = 0; selector < selectors; selector += is(POWER) ? 2 : 1) {
    FOR_EACH_COUNTER(n) {
      set_selector(n, selector);
      set_pmc(n, 0);
    }
    measure(FCS, USER, spin, TURNS);
    FOR_EACH_COUNTER(n) {
      set_case(selector << 4 | n);
      const enum event event = event_of(n, selector);
      if (event != TIME_BASE && event != UNSETTLED) {
        EXPECT(pmc(n), event == NO_EVENT ? 0 : SPUN(TURNS));
      }
    }
  }
}

static void freeze_bits(void) {
  program_all();
  for (word i = 0; i < 32; ++i) {
    const word bits = i * FCM0;
    for (unsigned m = 0; m < LENGTH(modes); ++m) {
      set_case(bits | modes[m]);
      EXPECT(counting_in(modes[m], control_for(bits)),
             is_frozen(bits, modes[m]) ? 0 : every_counter());
    }
  }
}

// In POWER's MMCR2, or the e500's PMLCa.
static void own_freeze_bits(void) {
  static const struct {
    word meaning;
    unsigned in_mmcr2;
  } cases[] = {{FCS, FCNS},   {FCP, FCNP0},       {FCM1, FCNM1},
               {FCM0, FCNM0}, {FC, FCNS | FCNP0}, {0, FCNP1 | FCNH}};
  program_all();
  FOR_EACH_COUNTER(n) {
    for (unsigned i = 0; i < LENGTH(cases); ++i) {
      const unsigned reg = is(POWER) ? model->mmcr2 : PMLCA + n;
      const word bits = is(POWER) ? mmcr2_bits(n, cases[i].in_mmcr2) : cases[i].meaning;
      modify(reg, 0, bits);
      for (unsigned m = 0; m < LENGTH(modes); ++m) {
        set_case(n << 8 | i << 4 | m);
        EXPECT(counting_in(modes[m], 0),
               every_counter() & ~((unsigned)is_frozen(cases[i].meaning, modes[m]) << n));
      }
      modify(reg, bits, 0);
    }
  }
}

static void power_freeze_groups(void) {
  program_all();
  EXPECT(counting_in(USER, FC14), 0x30);
  EXPECT(counting_in(USER, FC56), 0x0f);

  // With FCPC, FCP chooses between a partition's user mode and the hypervisor's.
  EXPECT(counting_in(USER, FCPC), 0);
  EXPECT(counting_in(USER, FCPC | FCP), 0x3f);
}

// With PMCC at 3 they are no part of the PMU, and always count.
static void power_detached_counters(void) {
  program_all();
  set_pmc(4, NEGATIVE - 100);
  pmu_start(FC | FC56 | ON_OVERFLOW | 3 << PMCC_SHIFT);
  call_in(USER, spin, TURNS);
  EXPECT(pmc(0), 0);
  EXPECT_BETWEEN(pmc(4), NEGATIVE - 100 + TURNS, NEGATIVE + TURNS + 500);
  EXPECT_BETWEEN(pmc(5), TURNS, TURNS + 500);
  EXPECT(pmu_interrupts, 0);
}

static void ppc970_freeze_groups(void) {
  enum { MMCRA_FC14 = 0x40000000, MMCRA_FC58 = 0x20000000 };
  program_all();
  write(model->mmcra, MMCRA_FC14);
  EXPECT(counting_in(USER, control_for(0)), 0xf0);
  write(model->mmcra, MMCRA_FC58);
  EXPECT(counting_in(USER, control_for(0)), 0x0f);
}

// The others start when the first turns negative.
static void trigger(void) {
  enum { LEAD = 300 };
  program_all();
  measure(FCS | TRIGGER, USER, spin, TURNS);
  FOR_EACH_COUNTER(n) { EXPECT(pmc(n), n == 0 ? SPUN(TURNS) : 0); }
  EXPECT(read(model->control) & TRIGGER, TRIGGER);

  set_pmc(0, NEGATIVE - LEAD);
  measure(FCS | TRIGGER, USER, spin, TURNS);
  FOR_EACH_COUNTER(n) { EXPECT(pmc(n), (n == 0 ? NEGATIVE : 0) + SPUN(TURNS) - LEAD); }
  if (!is(MPC750)) {
    EXPECT(read(model->control) & TRIGGER, 0);
  }
}

static const struct check checks[] = {
    CHECK(user_exact, ALL),
    CHECK(kernel_exact, ALL),
    CHECK(modes_add_up, ALL),
    CHECK(read_while_running, ALL),
    CHECK(wraps_at_32_bits, ALL),
    CHECK(every_selector, ALL),
    CHECK(freeze_bits, ALL),
    CHECK(own_freeze_bits, POWER | E500),
    CHECK(power_freeze_groups, POWER),
    CHECK(power_detached_counters, POWER),
    CHECK(ppc970_freeze_groups, PPC970),
    CHECK(trigger, ALL & ~E500),
    {0},
};

const struct group counting_group = {"counting", checks, false};
