// SPDX-License-Identifier: MIT
// Checks and their reports. README.md describes the lines that they print.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "arch.h"

namespace guest {

struct Check {
  std::string_view name;
  void (*run)();
  unsigned counters_needed = 0;
};

// What a group's checks find when they start.
enum class Start {
  kReset,      // Every PMU register is zero.
  kUntouched,  // Nothing has written to the PMU for them.
  kAnyMachine  // There may be no PMU at all.
};

struct Group {
  std::string_view name;
  std::span<const Check> checks;
  Start start = Start::kReset;
};

extern const Group kAccess, kBusy, kChain, kCost, kSamplerCost, kCounting, kCpus, kDump, kIdentity,
    kDisorder, kHostile, kInterrupt, kLeak, kNeighbour, kRegisters, kSteady, kSwitching, kWitness,
    kXen, kGrace, kRival;

// The world switches that a check waits for; 0 on a CPU that nothing else uses.
extern uint64_t wanted_switches;

// The least that a hostile guest makes.
extern uint64_t wanted_accesses;

// Set where an emulator loses the SPSR of an AArch32 exception that a hypervisor injects.
extern bool ignore_spsr;

void run_check(const Group& group, const Check& check);

// Names the case that a loop has reached, for the report of a mismatch.
void set_case(uint64_t id);

void expect_between(uint64_t got, uint64_t least, uint64_t most, int line = __builtin_LINE());

inline void expect(uint64_t got, uint64_t want, int line = __builtin_LINE()) {
  expect_between(got, want, want, line);
}

void expect(const arch::Outcome& got, arch::Result want, int line = __builtin_LINE());

// Prints a figure for the host to judge.
void report(std::string_view name, uint64_t value);

}  // namespace guest
