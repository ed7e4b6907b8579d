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

static void only_reports() { report("largest", UINT64_MAX); }

constexpr Check kChecks[] = {{"matches", matches},
                             {"compares_nothing", compares_nothing},
                             {"mismatches", mismatches},
                             {"only_reports", only_reports}};
const Group kSelftest{"selftest", kChecks, Start::kAnyMachine};

}  // namespace guest::selftest_checks
