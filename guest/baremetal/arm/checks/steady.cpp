// SPDX-License-Identifier: MIT
// Uses every counter a little, for as long as the domain lives, and sleeps in between.
#include "check.h"
#include "listener.h"
#include "pmu.h"

namespace guest::steady_checks {
namespace {

constexpr unsigned kRoundsPerSecond = 50;

// Returns the interrupts that the cycle counter's overflow gave.
unsigned overflow_once() {
  listener::start();
  write(kPmccntr, UINT32_MAX - 100);
  return listener::taken();
}

// Software increments, since an emulator's other events are not exact on two CPUs.
void counts_until_it_cannot() {
  pmu::count_on_all(0);
  pmu::program(0, event::kSoftwareIncrement);
  write(kPmintenset, kCycleBit);
  write(kPmcr, pmcr::kEnable);
  report("counters", pmu::counters());
  report("interrupts", overflow_once());
  uint64_t rounds = 0;
  while (read(pmevcntr(0)) == rounds) {
    arch::sleep(arch::ticks_per_second() / kRoundsPerSecond);
    overflow_once();
    write(kPmswinc, 1);
    ++rounds;
  }
  expect(read(pmevcntr(0)), rounds);
}

constexpr Check kChecks[] = {{"counts_until_it_cannot", counts_until_it_cannot, 1}};

}  // namespace

const Group kSteady{"steady", kChecks};

}  // namespace guest::steady_checks
