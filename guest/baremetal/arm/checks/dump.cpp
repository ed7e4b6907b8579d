// SPDX-License-Identifier: MIT
// Prints all that a guest can see of the PMU, so that the host can compare two hypervisors.
#include "check.h"
#include "platform/gic.h"
#include "pmu.h"

namespace guest::dump_checks {
namespace {

// A read, a write of all ones, and another read. Named access.LEVEL.REGISTER.STEP.RESULT;
// what is UNDEFINED is left out.
void dump_register(Level level, Reg reg) {
  const arch::Outcome steps[] = {pmu::try_read(level, reg), pmu::try_write(level, reg, UINT64_MAX),
                                 pmu::try_read(level, reg)};
  for (unsigned step = 0; step < std::size(steps); ++step) {
    const auto [result, value] = steps[step];
    if (result != arch::Result::kUndefined) {
      print("value access.", static_cast<uint64_t>(level), ".", Hex{reg.code()}, ".", step, ".",
            static_cast<uint64_t>(result), " ", value);
    }
  }
}

void everything() {
  only_measures();
  report("interrupt", gic::pmu_interrupt());
  arch::report_id_registers();
  // The kernel goes first, and so tries to give user level every permission.
  for (const Level level : {Level::kKernel, Level::kUser, Level::kUser32}) {
    for (unsigned index = 0; index < Reg::kCount; ++index) {
      dump_register(level, Reg::at(index));
    }
  }
}

constexpr Check kChecks[] = {{"everything", everything}};

}  // namespace

const Group kDump{"dump", kChecks, Start::kAnyMachine};

}  // namespace guest::dump_checks
