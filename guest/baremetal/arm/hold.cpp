// SPDX-License-Identifier: MIT
// Leaves counters running for the measurements that follow, and shows afterwards that they ran.
#include "pmu.h"
#include "timing.h"

namespace guest::hold_checks {
namespace {

uint64_t held;

void hold(uint64_t counters) {
  held = counters;
  if (counters != 0) {
    write(kPmcr, pmcr::kEnable);
  }
  expect(read(kPmcntenset), counters);
}

void hold_none() { hold(0); }

void hold_one() {
  pmu::program(0, event::kInstructions);
  hold(1);
}

void hold_all() {
  pmu::count_on_all(0);
  hold(pmu::all_counters());
}

void only_those_ran() {
  for (unsigned n = 0; n < pmu::counters(); ++n) {
    set_case(n);
    expect(read(pmevcntr(n)) != 0, held >> n & 1);
  }
  expect(read(kPmccntr) != 0, (held & kCycleBit) != 0);
}

constexpr Check kHoldChecks[] = {{"none", hold_none}, {"one", hold_one, 1}, {"all", hold_all}};
constexpr Check kHeldChecks[] = {{"only_those_ran", only_those_ran}};

}  // namespace

const Group kHold{"hold", kHoldChecks};
const Group kHeld{"held", kHeldChecks, Start::kUntouched};

}  // namespace guest::hold_checks
