// SPDX-License-Identifier: MIT
// Who may read and write each register, by its own number and by its alias.
#include "check.h"

namespace guest::access_checks {

constexpr unsigned kPattern = 0x1230;

static bool is_counter(unsigned reg) {
  return reg >= model->counter[0].reg && reg < model->counter[0].reg + model->counters;
}

// Calls `visit` for each register, while it holds something other than zero.
static void for_each_register(void (*visit)(unsigned reg)) {
  for (const unsigned n : each_counter()) {
    set_pmc(n, kPattern + n);
    visit(model->counter[n].reg);
  }
  for (const Control& control : model->controls) {
    if (control.reg != model->control) {
      write(control.reg, control.fields);
    }
    visit(control.reg);
  }
  for (const unsigned reg : {model->siar, model->sdar, model->sier}) {
    if (reg != 0) {
      write(reg, kPattern);
      visit(reg);
    }
  }
}

static void refuses_user_mode(unsigned reg) {
  set_case(reg);
  const word before = read(reg);
  word value = 0;
  expect(attempt(kUser, reader(reg), &value), kPrivileged);
  expect(value, 0);
  expect(attempt(kUser, writer(reg), &value), kPrivileged);
  expect(read(reg), before);
}

static void privileged_numbers() {
  pmu_start(kFc | (is(kPower) ? 2 << kPmccShift : 0));
  for_each_register(refuses_user_mode);
}

static void kernel_reads_alias(unsigned reg) {
  set_case(reg);
  word value = 0;
  expect(attempt(kKernel, reader(reg - kUserAlias), &value), kDone);
  expect(value, read(reg));
}

static void aliases_in_kernel() { for_each_register(kernel_reads_alias); }

static void user_only_reads_alias(unsigned reg) {
  set_case(reg);
  const word before = read(reg);
  word value = 0;
  expect(attempt(kUser, reader(reg - kUserAlias), &value), kDone);
  expect(value, before);
  value = 0;
  // The 970's architecture allows either exception.
  expect_between(attempt(kUser, writer(reg - kUserAlias), &value), kIllegal,
                 is(kPpc970) ? kPrivileged : kIllegal);
  expect(read(reg), before);
}

static void read_only_aliases() { for_each_register(user_only_reads_alias); }

// POWER's user mode sees and changes only these bits.
static word user_bits(unsigned reg) {
  if (reg == model->control) {
    return kFc | kPmae | kPmao;
  }
  return reg == model->mmcr2 ? (word)0x4020100804020000 : ~(word)0;
}

static void obeys_pmcc(unsigned reg) {
  const unsigned pmcc = read(model->control) >> kPmccShift & 3;
  const bool detached = pmcc == 3 && (reg == model->counter[4].reg || reg == model->counter[5].reg);
  const bool hidden = pmcc == 1 || detached || (pmcc >= 2 && reg == model->mmcr1);
  const bool writable =
      is_counter(reg) || reg == model->control || reg == model->mmcr2 || reg == model->mmcra;
  set_case(reg << 4 | pmcc);

  const word before = read(reg);
  word value = 0;
  expect(attempt(kUser, reader(reg - kUserAlias), &value), hidden ? kUnavailable : kDone);
  expect(value, hidden ? 0 : before & user_bits(reg));

  value = reg == model->control ? kFc | kFcp | kPmae | kPmc1ce : 0x10;
  const word after = (before & ~user_bits(reg)) | (value & user_bits(reg));
  const Outcome outcome = attempt(kUser, writer(reg - kUserAlias), &value);
  if (writable) {
    expect(outcome, hidden ? kUnavailable : pmcc == 0 ? kIllegal : kDone);
  } else {
    expect_between(outcome, kIllegal, kUnavailable);
  }
  if (!detached) {  // Those count on.
    expect(read(reg), outcome == kDone ? after : before);
  }
}

static void pmcc() {
  for (word setting = 0; setting < 4; ++setting) {
    begin_case(setting);
    pmu_start(kFc | kFcs | setting << kPmccShift);
    for_each_register(obeys_pmcc);
  }
}

// The instructions exist only on the e500.
static void no_pmrs() {
  word value = 0;
  expect(attempt(kKernel, reader(kPmgc0), &value), kIllegal);
  expect(attempt(kKernel, writer(kPmgc0), &value), kIllegal);
}

constexpr Check kChecks[] = {{"privileged_numbers", privileged_numbers},
                             {"aliases_in_kernel", aliases_in_kernel},
                             {"read_only_aliases", read_only_aliases, ~kPower},
                             {"pmcc", pmcc, kPower},
                             {"no_pmrs", no_pmrs, ~kE500}};

const Group kAccess{"access", kChecks};

}  // namespace guest::access_checks
