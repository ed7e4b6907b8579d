// SPDX-License-Identifier: MIT
#include "check.h"

// Of the check that is running.
static struct tally {
  number case_id, comparisons, mismatches, reports;
  struct mismatch {
    number got, want, case_id, line;
  } first;
} tally;

void set_case(number id) { tally.case_id = id; }

void begin_case(number id) {
  set_case(id);
  on_pmu_interrupt = listen;
  pmu_reset();
  postpone_decrementer();
  allow_interrupts();  // What an earlier case left pending is not this one's fault.
  pmu_interrupts = 0;
  heard = (struct heard){0};
}

void run_check(const struct group* group, const struct check* check) {
  tally = (struct tally){0};
  if (!group->keeps_state) {
    begin_case(0);
  }
  check->run();
  if (!group->keeps_state) {
    pmu_reset();
  }
  if (tally.mismatches != 0) {
    const struct mismatch* first = &tally.first;
    print("check %s.%s fail got=%llx want=%llx case=%llx line=%llu times=%llu\n", group->name,
          check->name, first->got, first->want, first->case_id, first->line, tally.mismatches);
  } else if (tally.comparisons != 0 || tally.reports == 0) {
    print("check %s.%s %s compared=%llu\n", group->name, check->name,
          tally.comparisons != 0 ? "pass" : "fail", tally.comparisons);
  }
}

void compare(number got, number least, number most, unsigned line) {
  ++tally.comparisons;
  if ((got < least || got > most) && tally.mismatches++ == 0) {
    tally.first = (struct mismatch){got, got < least ? least : most, tally.case_id, line};
  }
}

void compare_equal(number got, number want, unsigned line) { compare(got, want, want, line); }

void report(const char* name, number value) {
  ++tally.reports;
  print("value %s %llu\n", name, value);
}

void report_for_counter(const char* name, unsigned n, number value) {
  ++tally.reports;
  print("value %s%llu %llu\n", name, (number)n, value);
}

void expect_transitions(number got, unsigned selector, uint32_t start) {
  enum { UNCOUNTED_TICKS = 2048 };
  const unsigned shift = model->time_base_bits[selector] + 1;
  const uint32_t ticks = read(SPR_TBL) - start;
  EXPECT_BETWEEN(got, (ticks - UNCOUNTED_TICKS) >> shift, (ticks >> shift) + 1);
  EXPECT(got > 1, true);
}
