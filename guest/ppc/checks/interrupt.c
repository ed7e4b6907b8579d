// SPDX-License-Identifier: MIT
// The overflow into bit 31: its conditions, its interrupt, and what it records.
#include "check.h"

enum { TURNS = 1000, LEAD = 100, SIER_SIPR = 0x2000000, SIER_SIHV = 0x1000000 };

static void begin_overflow(number id, unsigned n, unsigned lead) {
  begin_case(id);
  program_all();
  set_pmc(n, NEGATIVE - lead);
}

// SIAR names the instruction that overflowed, or the next.
static void expect_sampled(unsigned lead, word mode) {
  if (!is(E500)) {
    EXPECT_BETWEEN(heard.siar, (word)glide + 4 * (word)(lead - 1), (word)glide + 4 * (word)lead);
  }
  if (is(POWER)) {
    EXPECT(heard.sier & (SIER_SIPR | SIER_SIHV), mode & MSR_PR ? SIER_SIPR : 0);
  }
}

// `filter` leaves only `mode` counting.
static void expect_precise(word mode, word filter) {
  static const unsigned leads[] = {1, 2, 77, 255};
  FOR_EACH_COUNTER(n) {
    for (unsigned i = 0; i < LENGTH(leads); ++i) {
      begin_overflow(leads[i] << 4 | n, n, leads[i]);
      program(n, i % 2 == 0 ? INSTRUCTIONS : CYCLES);
      set_pmc(n, NEGATIVE - leads[i]);
      measure(filter | ON_OVERFLOW, mode, glide, 2);
      EXPECT(pmu_interrupts, 1);
      EXPECT(heard.trap.pc, (word)glide + 4 * (word)leads[i]);
      EXPECT(heard.trap.msr & (MSR_PR | MSR_EE), mode & (MSR_PR | MSR_EE));
      EXPECT(heard.counters[n], NEGATIVE);
      expect_sampled(leads[i], mode);
    }
  }
}

static void precise_in_user_mode(void) { expect_precise(USER, FCS); }
static void precise_in_kernel(void) { expect_precise(KERNEL_EE | MSR_PMM, FCM0); }

static void alert_bits(void) {
  begin_overflow(0, 0, LEAD);
  measure(FCS | ON_OVERFLOW, USER, spin, TURNS);
  EXPECT(heard.control & (FC | ON_OVERFLOW), PMC1CE | PMCJCE);
  if (!is(CLASSIC)) {
    EXPECT(heard.control & PMAO, PMAO);
  }
}

static void enables(void) {
  FOR_EACH_COUNTER(n) {
    for (unsigned i = 0; i < 8; ++i) {
      const word bits = (i & 1 ? PMAE : 0) | (i & 2 ? PMC1CE : 0) | (i & 4 ? PMCJCE : 0);
      const bool wanted = (bits & PMAE) && (bits & (n == 0 ? PMC1CE : PMCJCE));
      begin_overflow(bits | n, n, LEAD);
      measure(FCS | bits, USER, spin, TURNS);
      EXPECT(pmu_interrupts, wanted);
      EXPECT(pmc(n), wanted ? NEGATIVE : NEGATIVE - LEAD + SPUN(TURNS));
    }
  }
}

// The condition is the counter's sign, not its change.
static void already_negative(void) {
  set_pmc(1, NEGATIVE + 5);
  pmu_start(PMAE | PMC1CE);
  allow_interrupts();
  EXPECT(pmu_interrupts, 0);
  pmu_start(ON_OVERFLOW);
  allow_interrupts();
  EXPECT(pmu_interrupts, 1);

  set_pmc(1, 0);
  pmu_start(ON_OVERFLOW);
  set_pmc(0, NEGATIVE);
  allow_interrupts();
  EXPECT(pmu_interrupts, 2);
}

// The counter runs on meanwhile. On the 64-bit CPUs SIAR does not.
static void waits_for_ee(void) {
  begin_overflow(0, 0, LEAD);
  pmu_start(FCM0 | ON_OVERFLOW);
  call_in(KERNEL | MSR_PMM, glide, 4);
  EXPECT(pmu_interrupts, 0);
  allow_interrupts();
  allow_interrupts();
  EXPECT(pmu_interrupts, 1);
  EXPECT(heard.trap.pc, (word)spin);
  EXPECT(heard.counters[0], NEGATIVE - LEAD + GLIDED(4));
  if (is(PPC970 | POWER)) {
    expect_sampled(LEAD, KERNEL);
  }
}

static void expect_frozen_by(word enables) {
  FOR_EACH_COUNTER(first) {
    begin_overflow(first, first, LEAD);
    pmu_start(FCM0 | FCECE | enables);
    call_in(KERNEL | MSR_PMM, spin, TURNS);
    FOR_EACH_COUNTER(n) { EXPECT(pmc(n), n == first ? NEGATIVE : LEAD); }
    if (!is(MPC750)) {
      EXPECT(read(model->control) & FC, FC);
    }
    allow_interrupts();
    EXPECT(pmu_interrupts, (enables & PMAE) != 0);
  }
}

static void freezes(void) { expect_frozen_by(ON_OVERFLOW); }
static void freezes_without_interrupt(void) { expect_frozen_by(PMC1CE | PMCJCE); }

static void no_freeze_without_condition(void) {
  begin_overflow(0, 0, LEAD);
  measure(FCS | FCECE | PMAE | PMCJCE, USER, spin, TURNS);
  EXPECT(pmc(1), SPUN(TURNS));
}

static void listen_the_third_time(struct trap* trap) {
  if (pmu_interrupts == 3) {
    listen(trap);
  }
}

static void is_a_level(void) {
  begin_overflow(0, 0, LEAD);
  on_pmu_interrupt = listen_the_third_time;
  measure(FCS | ON_OVERFLOW, USER, spin, TURNS);
  EXPECT(pmu_interrupts, 3);
}

static void follows_pmao(void) {
  pmu_start(FC | PMAO);
  pmu_start(FC);
  allow_interrupts();
  EXPECT(pmu_interrupts, 0);
  pmu_start(FC | PMAO);
  allow_interrupts();
  EXPECT(pmu_interrupts, 1);
}

static void follows_the_counter(void) {
  pmu_start(ON_OVERFLOW);
  set_pmc(0, NEGATIVE);
  set_pmc(0, 0);
  allow_interrupts();
  EXPECT(pmu_interrupts, 0);
}

static const struct check checks[] = {
    CHECK(precise_in_user_mode, ALL),
    CHECK(precise_in_kernel, ALL),
    CHECK(alert_bits, ALL & ~E500),
    CHECK(enables, ALL),
    CHECK(already_negative, ALL),
    CHECK(waits_for_ee, ALL),
    CHECK(freezes, ALL),
    CHECK(freezes_without_interrupt, ALL & ~MPC750),
    CHECK(no_freeze_without_condition, ALL),
    CHECK(is_a_level, POWER),
    CHECK(follows_pmao, POWER),
    CHECK(follows_the_counter, E500),
    {0},
};

const struct group interrupt_group = {"interrupt", checks, false};
