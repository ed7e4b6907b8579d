// SPDX-License-Identifier: MIT
// The overflow into bit 31: its conditions, its interrupt, and what it records.
#include "check.h"

namespace guest::interrupt_checks {

constexpr unsigned kTurns = 1000, kLead = 100, kSierSipr = 0x2000000, kSierSihv = 0x1000000;

static void begin_overflow(uint64_t id, unsigned n, unsigned lead) {
  begin_case(id);
  program_all();
  set_pmc(n, kNegative - lead);
}

// SIAR names the instruction that overflowed, or the next.
static void expect_sampled(unsigned lead, word mode) {
  if (!is(kE500)) {
    expect_between(heard.siar, address_of(glide) + 4 * (word)(lead - 1),
                   address_of(glide) + 4 * (word)lead);
  }
  if (is(kPower)) {
    expect(heard.sier & (kSierSipr | kSierSihv), mode & kMsrPr ? kSierSipr : 0);
  }
}

// `filter` leaves only `mode` counting.
static void expect_precise(word mode, word filter) {
  static const unsigned leads[] = {1, 2, 77, 255};
  for (const unsigned n : each_counter()) {
    for (unsigned i = 0; i < std::size(leads); ++i) {
      begin_overflow(leads[i] << 4 | n, n, leads[i]);
      program(n, i % 2 == 0 ? kInstructions : kCycles);
      set_pmc(n, kNegative - leads[i]);
      measure(filter | kOnOverflow, mode, glide, 2);
      expect(pmu_interrupts, 1);
      expect(heard.trap.pc, address_of(glide) + 4 * (word)leads[i]);
      expect(heard.trap.msr & (kMsrPr | kMsrEe), mode & (kMsrPr | kMsrEe));
      expect(heard.counters[n], kNegative);
      expect_sampled(leads[i], mode);
    }
  }
}

static void precise_in_user_mode() { expect_precise(kUser, kFcs); }
static void precise_in_kernel() { expect_precise(kKernelEe | kMsrPmm, kFcm0); }

static void alert_bits() {
  begin_overflow(0, 0, kLead);
  measure(kFcs | kOnOverflow, kUser, spin, kTurns);
  expect(heard.control & (kFc | kOnOverflow), kPmc1ce | kPmcjce);
  if (!is(kClassic)) {
    expect(heard.control & kPmao, kPmao);
  }
}

static void enables() {
  for (const unsigned n : each_counter()) {
    for (unsigned i = 0; i < 8; ++i) {
      const word bits = (i & 1 ? kPmae : 0) | (i & 2 ? kPmc1ce : 0) | (i & 4 ? kPmcjce : 0);
      const bool wanted = (bits & kPmae) && (bits & (n == 0 ? kPmc1ce : kPmcjce));
      begin_overflow(bits | n, n, kLead);
      measure(kFcs | bits, kUser, spin, kTurns);
      expect(pmu_interrupts, wanted);
      expect(pmc(n), wanted ? kNegative : kNegative - kLead + spun(kTurns));
    }
  }
}

// The condition is the counter's sign, not its change.
static void already_negative() {
  set_pmc(1, kNegative + 5);
  pmu_start(kPmae | kPmc1ce);
  allow_interrupts();
  expect(pmu_interrupts, 0);
  pmu_start(kOnOverflow);
  allow_interrupts();
  expect(pmu_interrupts, 1);

  set_pmc(1, 0);
  pmu_start(kOnOverflow);
  set_pmc(0, kNegative);
  allow_interrupts();
  expect(pmu_interrupts, 2);
}

// The counter runs on meanwhile. On the 64-bit CPUs SIAR does not.
static void waits_for_ee() {
  begin_overflow(0, 0, kLead);
  pmu_start(kFcm0 | kOnOverflow);
  call_in(kKernel | kMsrPmm, glide, 4);
  expect(pmu_interrupts, 0);
  allow_interrupts();
  allow_interrupts();
  expect(pmu_interrupts, 1);
  expect(heard.trap.pc, address_of(spin));
  expect(heard.counters[0], kNegative - kLead + glided(4));
  if (is(kPpc970 | kPower)) {
    expect_sampled(kLead, kKernel);
  }
}

static void expect_frozen_by(word enables) {
  for (const unsigned first : each_counter()) {
    begin_overflow(first, first, kLead);
    pmu_start(kFcm0 | kFcece | enables);
    call_in(kKernel | kMsrPmm, spin, kTurns);
    for (const unsigned n : each_counter()) {
      expect(pmc(n), n == first ? kNegative : kLead);
    }
    if (!is(kMpc750)) {
      expect(read(model->control) & kFc, kFc);
    }
    allow_interrupts();
    expect(pmu_interrupts, (enables & kPmae) != 0);
  }
}

static void freezes() { expect_frozen_by(kOnOverflow); }
static void freezes_without_interrupt() { expect_frozen_by(kPmc1ce | kPmcjce); }

static void no_freeze_without_condition() {
  begin_overflow(0, 0, kLead);
  measure(kFcs | kFcece | kPmae | kPmcjce, kUser, spin, kTurns);
  expect(pmc(1), spun(kTurns));
}

static void listen_the_third_time(Trap* trap) {
  if (pmu_interrupts == 3) {
    listen(trap);
  }
}

static void is_a_level() {
  begin_overflow(0, 0, kLead);
  on_pmu_interrupt = listen_the_third_time;
  measure(kFcs | kOnOverflow, kUser, spin, kTurns);
  expect(pmu_interrupts, 3);
}

static void follows_pmao() {
  pmu_start(kFc | kPmao);
  pmu_start(kFc);
  allow_interrupts();
  expect(pmu_interrupts, 0);
  pmu_start(kFc | kPmao);
  allow_interrupts();
  expect(pmu_interrupts, 1);
}

static void follows_the_counter() {
  pmu_start(kOnOverflow);
  set_pmc(0, kNegative);
  set_pmc(0, 0);
  allow_interrupts();
  expect(pmu_interrupts, 0);
}

constexpr Check kChecks[] = {{"precise_in_user_mode", precise_in_user_mode},
                             {"precise_in_kernel", precise_in_kernel},
                             {"alert_bits", alert_bits, ~kE500},
                             {"enables", enables},
                             {"already_negative", already_negative},
                             {"waits_for_ee", waits_for_ee},
                             {"freezes", freezes},
                             {"freezes_without_interrupt", freezes_without_interrupt, ~kMpc750},
                             {"no_freeze_without_condition", no_freeze_without_condition},
                             {"is_a_level", is_a_level, kPower},
                             {"follows_pmao", follows_pmao, kPower},
                             {"follows_the_counter", follows_the_counter, kE500}};

const Group kInterrupt{"interrupt", kChecks};

}  // namespace guest::interrupt_checks
