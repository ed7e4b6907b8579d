// SPDX-License-Identifier: MIT
#include "checks/state.h"

#include "check.h"
#include "pmu.h"

namespace guest::state {

Snapshot capture() {
  Snapshot snapshot{};
  const auto keep = [&snapshot](Reg reg) { snapshot[reg.index()] = read(reg); };
  for (const Reg reg :
       {kPmcr, kPmcntenset, kPmintenset, kPmovsset, kPmselr, kPmuserenr, kPmccfiltr, kPmccntr}) {
    keep(reg);
  }
  for (unsigned n = 0; n < pmu::counters(); ++n) {
    keep(pmevcntr(n));
    keep(pmevtyper(n));
  }
  snapshot[kPmcr.index()] &= ~pmcr::kIdentity;
  return snapshot;
}

void expect_unchanged(const Snapshot& before) {
  const Snapshot after = capture();
  for (unsigned index = 0; index < Reg::kCount; ++index) {
    set_case(Reg::at(index).code());
    expect(after[index], before[index]);
  }
}

void fill() {
  write(kPmcr, pmcr::kLongCycles | pmcr::kLongEvents);
  for (const Reg reg : {kPmcntenset, kPmintenset, kPmovsset, kPmselr, kPmccfiltr}) {
    write(reg, UINT64_MAX);
  }
  write(kPmuserenr, userenr::kReadCycles);
  write(kPmccntr, 0xfeed'face'cafe'f00d);
  for (unsigned n = 0; n < pmu::counters(); ++n) {
    pmu::program(n, UINT64_MAX, 0xdead'beef + (uint64_t{n} << 32) + n);
  }
}

}  // namespace guest::state
