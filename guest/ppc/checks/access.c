// SPDX-License-Identifier: MIT
// Who may read and write each register, by its own number and by its alias.
#include "check.h"

enum { PATTERN = 0x1230 };

static bool is_counter(unsigned reg) {
  return reg >= model->counter[0].reg && reg < model->counter[0].reg + model->counters;
}

// Calls `visit` for each register, while it holds something other than zero.
static void for_each_register(void (*visit)(unsigned reg)) {
  FOR_EACH_COUNTER(n) {
    set_pmc(n, PATTERN + n);
    visit(model->counter[n].reg);
  }
  for (const struct control* control = model->controls; control->reg != 0; ++control) {
    if (control->reg != model->control) {
      write(control->reg, control->fields);
    }
    visit(control->reg);
  }
  const unsigned sampled[] = {model->siar, model->sdar, model->sier};
  for (unsigned i = 0; i < LENGTH(sampled); ++i) {
    if (sampled[i] != 0) {
      write(sampled[i], PATTERN);
      visit(sampled[i]);
    }
  }
}

static void refuses_user_mode(unsigned reg) {
  set_case(reg);
  const word before = read(reg);
  word value = 0;
  EXPECT(attempt(USER, reader(reg), &value), PRIVILEGED);
  EXPECT(value, 0);
  EXPECT(attempt(USER, writer(reg), &value), PRIVILEGED);
  EXPECT(read(reg), before);
}

static void privileged_numbers(void) {
  pmu_start(FC | (is(POWER) ? 2 << PMCC_SHIFT : 0));
  for_each_register(refuses_user_mode);
}

static void kernel_reads_alias(unsigned reg) {
  set_case(reg);
  word value = 0;
  EXPECT(attempt(KERNEL, reader(reg - USER_ALIAS), &value), DONE);
  EXPECT(value, read(reg));
}

static void aliases_in_kernel(void) { for_each_register(kernel_reads_alias); }

static void user_only_reads_alias(unsigned reg) {
  set_case(reg);
  const word before = read(reg);
  word value = 0;
  EXPECT(attempt(USER, reader(reg - USER_ALIAS), &value), DONE);
  EXPECT(value, before);
  value = 0;
  // The 970's architecture allows either exception.
  EXPECT_BETWEEN(attempt(USER, writer(reg - USER_ALIAS), &value), ILLEGAL,
                 is(PPC970) ? PRIVILEGED : ILLEGAL);
  EXPECT(read(reg), before);
}

static void read_only_aliases(void) { for_each_register(user_only_reads_alias); }

// POWER's user mode sees and changes only these bits.
static word user_bits(unsigned reg) {
  if (reg == model->control) {
    return FC | PMAE | PMAO;
  }
  return reg == model->mmcr2 ? (word)0x4020100804020000 : ~(word)0;
}

static void obeys_pmcc(unsigned reg) {
  const unsigned pmcc = read(model->control) >> PMCC_SHIFT & 3;
  const bool detached = pmcc == 3 && (reg == model->counter[4].reg || reg == model->counter[5].reg);
  const bool hidden = pmcc == 1 || detached || (pmcc >= 2 && reg == model->mmcr1);
  const bool writable =
      is_counter(reg) || reg == model->control || reg == model->mmcr2 || reg == model->mmcra;
  set_case(reg << 4 | pmcc);

  const word before = read(reg);
  word value = 0;
  EXPECT(attempt(USER, reader(reg - USER_ALIAS), &value), hidden ? UNAVAILABLE : DONE);
  EXPECT(value, hidden ? 0 : before & user_bits(reg));

  value = reg == model->control ? FC | FCP | PMAE | PMC1CE : 0x10;
  const word after = (before & ~user_bits(reg)) | (value & user_bits(reg));
  const enum outcome outcome = attempt(USER, writer(reg - USER_ALIAS), &value);
  if (writable) {
    EXPECT(outcome, hidden ? UNAVAILABLE : pmcc == 0 ? ILLEGAL : DONE);
  } else {
    EXPECT_BETWEEN(outcome, ILLEGAL, UNAVAILABLE);
  }
  if (!detached) {  // Those count on.
    EXPECT(read(reg), outcome == DONE ? after : before);
  }
}

static void pmcc(void) {
  for (word setting = 0; setting < 4; ++setting) {
    begin_case(setting);
    pmu_start(FC | FCS | setting << PMCC_SHIFT);
    for_each_register(obeys_pmcc);
  }
}

// The instructions exist only on the e500.
static void no_pmrs(void) {
  word value = 0;
  EXPECT(attempt(KERNEL, reader(PMGC0), &value), ILLEGAL);
  EXPECT(attempt(KERNEL, writer(PMGC0), &value), ILLEGAL);
}

static const struct check checks[] = {
    CHECK(privileged_numbers, ALL),
    CHECK(aliases_in_kernel, ALL),
    CHECK(read_only_aliases, ALL & ~POWER),
    CHECK(pmcc, POWER),
    CHECK(no_pmrs, ALL & ~E500),
    {0},
};

const struct group access_group = {"access", checks, false};
