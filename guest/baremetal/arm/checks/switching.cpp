// SPDX-License-Identifier: MIT
// Two guests on one physical CPU. One runs `leak` and `switching`, the other `neighbour` or `busy`.
#include <algorithm>

#include "check.h"
#include "checks/state.h"
#include "listener.h"
#include "pmu.h"

namespace guest::switching_checks {
namespace {

// With no switch in this many instructions, the other guest has gone.
constexpr uint64_t kPatience = 100'000'000;

void await_switches(uint64_t switches = 1) {
  const uint64_t wanted = std::min(switches, wanted_switches);
  expect(arch::spin(wanted, kPatience).switches >= wanted, true);
}

void starts_clean() {
  await_switches(5);
  state::expect_zero();
  listener::start();
  expect(listener::taken(), 0);
}

void state_survives() {
  state::fill();
  const state::Snapshot before = state::capture();
  await_switches(5);
  state::expect_unchanged(before);
}

// Counts one loop on all counters. The event counters take the filters from `first` on.
uint64_t count_loop(Level level, unsigned first, uint64_t cycle_filter) {
  for (unsigned n = 0; n < pmu::counters(); ++n) {
    pmu::program(n, filter::combination(first + n) | event::kInstructions);
  }
  write(kPmccfiltr, cycle_filter);
  write(kPmccntr, 0);
  const arch::Spin loop = arch::counted_spin(level, wanted_switches, UINT32_MAX);
  const auto expect_exact = [&](Reg counter, uint64_t filter) {
    set_case(filter | counter.code());
    expect(read(counter), pmu::counts_at(level, filter) ? loop.instructions : 0);
  };
  for (unsigned n = 0; n < pmu::counters(); ++n) {
    expect_exact(pmevcntr(n), filter::combination(first + n));
  }
  expect_exact(kPmccntr, cycle_filter);
  return loop.switches;
}

template <Level L>
void exact_with_every_filter() {
  // Odd, so that the cycle counter meets no filter twice, and large, so that every bit varies.
  constexpr unsigned kStride = 37;
  write(kPmuserenr, userenr::kAll);
  write(kPmcntenset, kCycleBit);
  uint64_t fewest = UINT64_MAX;
  const unsigned step = std::max(pmu::counters(), 1U);
  for (unsigned run = 0; run * step < filter::kCombinations; ++run) {
    fewest = std::min(fewest, count_loop(L, run * step, filter::combination(run * kStride)));
  }
  report(L == Level::kKernel ? "kernel_switches" : "user_switches", fewest);
}

// What a replay debugger needs: 500 user events at a period of 499 are 500, and one interrupt.
void expect_replay(uint64_t event, void (*five_events)()) {
  constexpr uint64_t kStart = (uint64_t{1} << 32) - 499;
  pmu::program(0, filter::kNoKernel | event, kStart);
  write(kPmuserenr, pmu::granting(userenr::kSoftwareIncrement));
  write(kPmintenset, 1);
  write(kPmcr, pmcr::kEnable);
  for (unsigned step = 0; step < 100; ++step) {
    expect(listener::taken(), 0);
    five_events();
    await_switches();
  }
  expect(listener::taken(), 1);
  expect((read(pmevcntr(0)) - kStart) & UINT32_MAX, 500);
}

void replay_instructions() {
  static_assert(arch::kUserStepLength == 5);
  expect_replay(event::kInstructions, arch::user_step);
}

void replay_software() {
  expect_replay(event::kSoftwareIncrement, [] {
    for (unsigned i = 0; i < 5; ++i) {
      pmu::try_write(Level::kUser, kPmswinc, 1);
    }
  });
}

void interrupt_survives() {
  listener::raise_line();
  await_switches(5);
  expect(listener::taken(), 1);
}

void interrupt_withdrawn_later() {
  listener::raise_line();
  await_switches(5);
  write(kPmovsclr, kCycleBit);
  await_switches(5);
  expect(listener::taken(), 0);
}

void overflow_survives() {
  pmu::count_on_all(0);
  write(kPmccntr, UINT32_MAX - 5000);
  for (unsigned n = 0; n < pmu::counters(); ++n) {
    write(pmevcntr(n), UINT32_MAX - 5000);
  }
  write(kPmcr, pmcr::kEnable);
  await_switches(5);
  expect(read(kPmovsset), pmu::all_counters());
}

// Keeps a full PMU, with its line high and its cycle counter running, until it is alone.
void neighbour() {
  state::fill();
  write(kPmccfiltr, filter::kHypervisor);
  if (pmu::counters() > 1) {
    write(pmevtyper(1), filter::kNoKernel | filter::kHypervisor | event::kInstructions);
  }
  state::Snapshot expected = state::capture();
  uint64_t switches = 0;
  arch::Spin loop{};
  do {
    loop = arch::counted_spin(Level::kKernel, 50, kPatience * 2);
    switches += loop.switches;
    uint64_t& cycles = expected[kPmccntr.index()];
    cycles = (cycles + loop.instructions) & pmu::kCycleBits;
    state::expect_unchanged(expected);
  } while (loop.switches != 0);
  report("switches", switches);
}

void busy() {
  only_measures();
  uint64_t switches = 0;
  while (arch::spin(1, kPatience).switches != 0) {
    ++switches;
  }
  report("switches", switches);
}

constexpr Check kLeakChecks[] = {{"starts_clean", starts_clean}};
constexpr Check kNeighbourChecks[] = {{"keeps_its_own", neighbour}};
constexpr Check kBusyChecks[] = {{"spin", busy}};
constexpr Check kChecks[] = {
    {"state_survives", state_survives},
    {"exact_in_kernel", exact_with_every_filter<Level::kKernel>},
    {"exact_in_user", exact_with_every_filter<Level::kUser>},
    {"replay_instructions", replay_instructions, 1},
    {"replay_software", replay_software, 1},
    {"interrupt_survives", interrupt_survives},
    {"interrupt_withdrawn_later", interrupt_withdrawn_later},
    {"overflow_survives", overflow_survives},
};

}  // namespace

const Group kLeak{"leak", kLeakChecks, Start::kUntouched};
const Group kSwitching{"switching", kChecks};
const Group kNeighbour{"neighbour", kNeighbourChecks};
const Group kBusy{"busy", kBusyChecks, Start::kAnyMachine};

}  // namespace guest::switching_checks
