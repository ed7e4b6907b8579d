// SPDX-License-Identifier: MIT
// A check for each verdict, to show that the harness gives it.
#include "harness/check.h"

namespace guest::selftest_checks {

static void matches() { expect_between(2, 1, 3); }

static void compares_nothing() {}

// Those that hold, before and after, must not hide the two that don't.
static void mismatches() {
  for (const uint64_t id : {0, 1, 2, 0}) {
    set_case(id);
    expect(id << 32 | 5, 5);
  }
}

static void measures() {
  only_measures();
  report("largest", UINT64_MAX);
}

static void only_reports() { report("smallest", 0); }

constexpr Check kChecks[] = {{"matches", matches},           {"compares_nothing", compares_nothing},
                             {"mismatches", mismatches},     {"measures", measures},
                             {"only_reports", only_reports}, {"measures_nothing", only_measures}};
const Group kSelftest{"selftest", kChecks, Start::kAnyMachine};

}  // namespace guest::selftest_checks
