// SPDX-License-Identifier: MIT
// What counts, and when it is frozen. A cycle is an instruction.
#include "check.h"

namespace guest::counting_checks {

constexpr unsigned kTurns = 1000;

static const word modes[] = {kKernel, kKernel | kMsrPmm, kUser, kUser | kMsrPmm};

static bool is_frozen(word bits, word mode) {
  return bits & (kFc | (mode & kMsrPr ? kFcp : kFcs) | (mode & kMsrPmm ? kFcm1 : kFcm0));
}

static void expect_all(word count) {
  for (const unsigned n : each_counter()) {
    expect(pmc(n), count);
  }
}

// Returns a bit for each counter that counts a loop in this mode. Two lengths of loop cancel the
// code around it.
static unsigned counting_in(word mode, word control) {
  word counts[kMaxCounters] = {0};
  for (unsigned turns = kTurns; turns <= 2 * kTurns; turns += kTurns) {
    for (const unsigned n : each_counter()) {
      set_pmc(n, 0);
    }
    write(model->control, control);
    call_in(mode, spin, turns);
    pmu_stop();
    for (const unsigned n : each_counter()) {
      counts[n] = pmc(n) - counts[n];
    }
  }
  unsigned counting = 0;
  for (const unsigned n : each_counter()) {
    expect(counts[n], counts[n] == 0 ? 0 : kTurns);
    counting |= (unsigned)(counts[n] != 0) << n;
  }
  return counting;
}

static unsigned every_counter() { return (1U << model->counters) - 1; }

static void user_exact() {
  for (word turns = 1; turns <= 100000; turns *= 10) {
    program_all();
    measure(kFcs, kUser, spin, turns);
    expect_all(spun(turns));
  }
}

static void kernel_exact() {
  for (word turns = 1; turns <= 100000; turns *= 10) {
    program_all();
    const word on = control_for(kFcp);
    spin_between(writer(model->control), on, on | kFc, turns);
    expect_all(spun_between(turns));
  }
}

// Across changes of mode, no instruction is lost and none is counted twice.
static void modes_add_up() {
  word sum = 0;
  for (const word filter : {kFcs, kFcp, 0U}) {
    program_all();
    measure(filter, kUser, spin, kTurns);
    sum += filter != 0 ? pmc(0) : 0;
  }
  expect(pmc(0), sum);
  expect_between(sum, spun(kTurns) + 1, kTurns + 200);
}

static void read_while_running() {
  program_all();
  pmu_start(kFcs);
  for (const unsigned n : each_counter()) {
    set_pmc(n, 5000);
    expect(call_in(kUser, reader(model->counter[n].reg - kUserAlias), 0), 5001);
    expect(pmc(n), 5003);
  }
}

static void wraps_at_32_bits() {
  program_all();
  for (const unsigned n : each_counter()) {
    set_pmc(n, UINT32_MAX - 9);
  }
  measure(kFcs, kUser, spin, kTurns);
  expect_all(spun(kTurns) - 10);
}

static Event event_of(unsigned n, unsigned selector) {
  const unsigned mask = (1U << model->counter[n].selector_bits) - 1;
  for (const Code& code : model->codes) {
    if (code.selector == (selector & mask) && (code.counters >> n & 1) != 0) {
      return code.event;
    }
  }
  return kNoEvent;
}

// Which counters take which event; all others count nothing. On POWER the low bit of a selector
// only qualifies an event.
static void every_selector() {
  const unsigned selectors = 1U << model->counter[0].selector_bits;
  for (unsigned selector = 0; selector < selectors; selector += is(kPower) ? 2 : 1) {
    for (const unsigned n : each_counter()) {
      set_selector(n, selector);
      set_pmc(n, 0);
    }
    measure(kFcs, kUser, spin, kTurns);
    for (const unsigned n : each_counter()) {
      set_case(selector << 4 | n);
      const Event event = event_of(n, selector);
      if (event != kTimeBase && event != kUnsettled) {
        expect(pmc(n), event == kNoEvent ? 0 : spun(kTurns));
      }
    }
  }
}

static void freeze_bits() {
  program_all();
  for (word i = 0; i < 32; ++i) {
    const word bits = i * kFcm0;
    for (unsigned m = 0; m < std::size(modes); ++m) {
      set_case(bits | modes[m]);
      expect(counting_in(modes[m], control_for(bits)),
             is_frozen(bits, modes[m]) ? 0 : every_counter());
    }
  }
}

// In POWER's MMCR2, or the e500's PMLCa.
static void own_freeze_bits() {
  static const struct {
    word meaning;
    unsigned in_mmcr2;
  } cases[] = {{kFcs, kFcns},   {kFcp, kFcnp0},        {kFcm1, kFcnm1},
               {kFcm0, kFcnm0}, {kFc, kFcns | kFcnp0}, {0, kFcnp1 | kFcnh}};
  program_all();
  for (const unsigned n : each_counter()) {
    for (unsigned i = 0; i < std::size(cases); ++i) {
      const unsigned reg = is(kPower) ? model->mmcr2 : kPmlca + n;
      const word bits = is(kPower) ? mmcr2_bits(n, cases[i].in_mmcr2) : cases[i].meaning;
      modify(reg, 0, bits);
      for (unsigned m = 0; m < std::size(modes); ++m) {
        set_case(n << 8 | i << 4 | m);
        expect(counting_in(modes[m], 0),
               every_counter() & ~((unsigned)is_frozen(cases[i].meaning, modes[m]) << n));
      }
      modify(reg, bits, 0);
    }
  }
}

static void power_freeze_groups() {
  program_all();
  expect(counting_in(kUser, kFc14), 0x30);
  expect(counting_in(kUser, kFc56), 0x0f);

  // With FCPC, FCP chooses between a partition's user mode and the hypervisor's.
  expect(counting_in(kUser, kFcpc), 0);
  expect(counting_in(kUser, kFcpc | kFcp), 0x3f);
}

// With PMCC at 3 they are no part of the PMU, and always count.
static void power_detached_counters() {
  program_all();
  set_pmc(4, kNegative - 100);
  pmu_start(kFc | kFc56 | kOnOverflow | 3 << kPmccShift);
  call_in(kUser, spin, kTurns);
  expect(pmc(0), 0);
  expect_between(pmc(4), kNegative - 100 + kTurns, kNegative + kTurns + 500);
  expect_between(pmc(5), kTurns, kTurns + 500);
  expect(pmu_interrupts, 0);
}

static void ppc970_freeze_groups() {
  constexpr unsigned kMmcraFc14 = 0x40000000, kMmcraFc58 = 0x20000000;
  program_all();
  write(model->mmcra, kMmcraFc14);
  expect(counting_in(kUser, control_for(0)), 0xf0);
  write(model->mmcra, kMmcraFc58);
  expect(counting_in(kUser, control_for(0)), 0x0f);
}

// The others start when the first turns negative.
static void trigger() {
  constexpr unsigned kLead = 300;
  program_all();
  measure(kFcs | kTrigger, kUser, spin, kTurns);
  for (const unsigned n : each_counter()) {
    expect(pmc(n), n == 0 ? spun(kTurns) : 0);
  }
  expect(read(model->control) & kTrigger, kTrigger);

  set_pmc(0, kNegative - kLead);
  measure(kFcs | kTrigger, kUser, spin, kTurns);
  for (const unsigned n : each_counter()) {
    expect(pmc(n), (n == 0 ? kNegative : 0) + spun(kTurns) - kLead);
  }
  if (!is(kMpc750)) {
    expect(read(model->control) & kTrigger, 0);
  }
}

constexpr Check kChecks[] = {{"user_exact", user_exact},
                             {"kernel_exact", kernel_exact},
                             {"modes_add_up", modes_add_up},
                             {"read_while_running", read_while_running},
                             {"wraps_at_32_bits", wraps_at_32_bits},
                             {"every_selector", every_selector},
                             {"freeze_bits", freeze_bits},
                             {"own_freeze_bits", own_freeze_bits, kPower | kE500},
                             {"power_freeze_groups", power_freeze_groups, kPower},
                             {"power_detached_counters", power_detached_counters, kPower},
                             {"ppc970_freeze_groups", ppc970_freeze_groups, kPpc970},
                             {"trigger", trigger, ~kE500}};

const Group kCounting{"counting", kChecks};

}  // namespace guest::counting_checks
