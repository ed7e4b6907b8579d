// SPDX-License-Identifier: MIT
#include "pmu.h"

namespace guest::pmu {
namespace {

// Kept, since every read of them is a trap.
arch::Features known_features;
unsigned known_counters;

}  // namespace

void identify() {
  known_features = arch::features();
  known_counters = read(kPmcr) >> pmcr::kCountShift & 0x1f;
}

const arch::Features& features() { return known_features; }
bool has(unsigned version) { return known_features.pmu_version >= version; }
unsigned counters() { return known_counters; }
uint64_t all_counters() { return kCycleBit | ((uint64_t{1} << counters()) - 1); }
uint64_t counter_bits() { return has(version::kV3p5) ? arch::register_bits() : UINT32_MAX; }
uint64_t user_enable_bits() { return has(version::kV3) ? userenr::kBits : userenr::kAll; }
uint64_t granting(uint64_t permission) { return has(version::kV3) ? permission : userenr::kAll; }

uint64_t common_events() { return read(kPmceid1) << 32 | (read(kPmceid0) & UINT32_MAX); }

bool counts_at(Level level, uint64_t filter) {
  const bool kernel = level == Level::kKernel;
  const bool excluded = (filter & (kernel ? filter::kNoKernel : filter::kNoUser)) != 0;
  const bool inverted =
      (filter & (kernel ? filter::kNonSecureKernel : filter::kNonSecureUser)) != 0;
  return excluded == (features().el3 && inverted);
}

void reset() {
  write(kPmcr, 0);
  for (const Reg reg : {kPmcntenclr, kPmintenclr, kPmovsclr}) {
    write(reg, all_counters());
  }
  for (const Reg reg : {kPmselr, kPmuserenr, kPmccfiltr, kPmccntr}) {
    write(reg, 0);
  }
  for (unsigned n = 0; n < counters(); ++n) {
    write(pmevtyper(n), 0);
    write(pmevcntr(n), 0);
  }
}

void program(unsigned n, uint64_t type, uint64_t value) {
  write(pmevtyper(n), type);
  write(pmevcntr(n), value);
  write(kPmcntenset, uint64_t{1} << n);
}

void count_on_all(uint64_t filter) {
  for (unsigned n = 0; n < counters(); ++n) {
    program(n, filter | event::kInstructions);
  }
  write(kPmccfiltr, filter);
  write(kPmccntr, 0);
  write(kPmcntenset, kCycleBit);
}

uint64_t run_briefly(Level level) { return arch::counted_spin(level, 0, 0).instructions; }

arch::Outcome try_read(Level level, Reg reg) {
  return arch::probe(level, {arch::op1_of(level, reg), reg, true});
}

arch::Outcome try_write(Level level, Reg reg, uint64_t value) {
  return arch::probe(level, {arch::op1_of(level, reg), reg, false}, value);
}

}  // namespace guest::pmu
