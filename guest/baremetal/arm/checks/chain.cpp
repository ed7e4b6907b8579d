// SPDX-License-Identifier: MIT
// CHAIN: an odd counter counts the 32-bit overflows of the even one below it.
#include "check.h"
#include "listener.h"
#include "pmu.h"

namespace guest::chain_checks {
namespace {

constexpr Reg kLow = pmevcntr(0);
constexpr Reg kHigh = pmevcntr(1);

void program_pair(uint64_t event, uint64_t low, uint64_t high) {
  pmu::program(0, event, low);
  pmu::program(1, event::kChain, high);
}

void increment_low(uint64_t mode = 0) {
  write(kPmcr, pmcr::kEnable | mode);
  write(kPmswinc, 1);
}

// A 32-bit carry stays in a counter that is wider.
uint64_t carried() { return (uint64_t{1} << 32) & pmu::counter_bits(); }

void advertised() { expect(pmu::common_events() >> event::kChain & 1, 1); }

void every_pair() {
  write(kPmcr, pmcr::kEnable);
  for (unsigned n = 0; n + 1 < pmu::counters(); n += 2) {
    set_case(n);
    pmu::program(n, event::kSoftwareIncrement, UINT32_MAX);
    pmu::program(n + 1, event::kChain);
    write(kPmswinc, uint64_t{1} << n);
    expect(read(pmevcntr(n)), carried());
    expect(read(pmevcntr(n + 1)), 1);
    expect(read(kPmovsset), uint64_t{1} << n);
    write(kPmovsclr, pmu::all_counters());
  }
}

void both_overflow() {
  program_pair(event::kSoftwareIncrement, UINT32_MAX, UINT32_MAX);
  write(kPmintenset, 2);
  increment_low();
  expect(read(kHigh), carried());
  expect(read(kPmovsset), 3);
  write(kPmovsclr, 1);
  expect(listener::taken(), 1);
}

void high_disabled() {
  program_pair(event::kSoftwareIncrement, UINT32_MAX, 0);
  write(kPmcntenclr, 2);
  increment_low();
  expect(read(kHigh), 0);
  expect(read(kPmovsset), 1);
}

void flag_is_not_an_overflow() {
  program_pair(event::kSoftwareIncrement, 0, 0);
  increment_low();
  write(kPmovsset, 1);
  expect(read(kHigh), 0);
}

void even_counter_never_counts() {
  pmu::program(1, event::kSoftwareIncrement, UINT32_MAX);
  pmu::program(2, event::kChain);
  write(kPmcr, pmcr::kEnable);
  write(kPmswinc, 2);
  expect(read(kPmovsset), 2);
  expect(read(pmevcntr(2)), 0);
}

// Counters that overflow at 64 bits do not chain. PMCR.LP does not exist before PMUv3p5.
void long_mode() {
  for (const uint64_t low : {uint64_t{UINT32_MAX}, UINT64_MAX}) {
    program_pair(event::kSoftwareIncrement, low, 0);
    increment_low(pmcr::kLongEvents);
    expect(read(kHigh), pmu::has(version::kV3p5) ? 0 : 1);
  }
}

void ignores_own_filter() {
  program_pair(event::kSoftwareIncrement, UINT32_MAX, 0);
  write(pmevtyper(1), filter::kNoKernel | filter::kNoUser | event::kChain);
  increment_low();
  expect(read(kHigh), 1);
}

// As Linux reads a pair: the high half first, while it runs.
void hardware_event() {
  program_pair(event::kInstructions, UINT32_MAX - 5000, 7);
  write(kPmcr, pmcr::kEnable);
  expect(read(kHigh), 7);
  arch::spin(0, 0);
  expect(read(kHigh), 8);
  expect(read(kPmovsset), 1);
}

// As Linux samples with a pair: only the high half interrupts.
void hardware_interrupt() {
  program_pair(event::kCycles, UINT32_MAX - 5000, UINT32_MAX);
  write(kPmintenset, 2);
  pmu::run_briefly();
  write(kPmcr, pmcr::kEnable);
  write(kPmovsclr, 1);
  expect(listener::taken(), 1);
}

// Several overflows with no access between them, of which the flag can tell only one.
void many_overflows() {
  program_pair(event::kInstructions, UINT32_MAX, 0);
  const uint64_t length =
      arch::counted_spin(Level::kKernel, UINT64_MAX, uint64_t{9} << 30).instructions;
  expect(read(kHigh) << 32 | (read(kLow) & UINT32_MAX), UINT32_MAX + length);
}

constexpr Check kChecks[] = {
    {"advertised", advertised},
    {"every_pair", every_pair, 2},
    {"both_overflow", both_overflow, 2},
    {"high_disabled", high_disabled, 2},
    {"flag_is_not_an_overflow", flag_is_not_an_overflow, 2},
    {"even_counter_never_counts", even_counter_never_counts, 3},
    {"long_mode", long_mode, 2},
    {"ignores_own_filter", ignores_own_filter, 2},
    {"hardware_event", hardware_event, 2},
    {"hardware_interrupt", hardware_interrupt, 2},
    {"many_overflows", many_overflows, 2},
};

}  // namespace

const Group kChain{"chain", kChecks};

}  // namespace guest::chain_checks
