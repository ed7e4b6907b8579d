// SPDX-License-Identifier: MIT
// Counts loops of known length on every counter, for as long as another guest shares the CPU.
#include "check.h"
#include "harness/random.h"
#include "listener.h"
#include "pmu.h"

namespace guest::witness_checks {
namespace {

// With no switch in this many instructions, the other guest has gone.
constexpr uint64_t kPatience = 100'000'000;

struct {
  uint64_t loops;
  uint64_t instructions;
  uint64_t switches;
  uint64_t interrupts;
  uint64_t error;  // The sum of every count's distance from the truth.
} totals;

struct Counter {
  unsigned number;
  uint64_t filter;
  uint32_t start;

  Reg value() const { return number == kCycleIndex ? kPmccntr : pmevcntr(number); }
};

// Many of those that count will overflow.
Counter program(unsigned number) {
  const uint64_t filter = filter::combination(random_below(filter::kCombinations));
  const Counter counter{number, filter, UINT32_MAX - random_below(4'000'000)};
  write(pmevtyper(number), number == kCycleIndex ? filter : filter | event::kInstructions);
  write(counter.value(), counter.start);
  return counter;
}

void expect_exact(const Counter& counter, uint64_t want) {
  const uint64_t got = (read(counter.value()) - counter.start) & UINT32_MAX;
  set_case(totals.loops << 8 | counter.number);
  expect(got, want);
  totals.error += got > want ? got - want : want - got;
}

// One for each overflow flag. The line needs PMCR.E, so the counters are disabled meanwhile.
unsigned take_interrupts() {
  listener::start();
  write(kPmcntenclr, pmu::all_counters());
  write(kPmcr, pmcr::kEnable);
  const unsigned taken = listener::taken();
  write(kPmcr, 0);
  write(kPmcntenset, pmu::all_counters());
  return taken;
}

// Returns the switches that fell into the loop.
uint64_t count_one_loop() {
  Counter storage[kCycleIndex + 1];
  const std::span counters{storage, pmu::counters() + 1};
  for (unsigned n = 0; n < counters.size(); ++n) {
    counters[n] = program(n < pmu::counters() ? n : kCycleIndex);
  }
  const Level level = one_in(2) ? Level::kKernel : Level::kUser;
  const arch::Spin loop = arch::counted_spin(level, 1 + random_below(4), kPatience);

  uint64_t overflows = 0;
  unsigned interrupts = 0;
  for (const Counter& counter : counters) {
    const uint64_t events = pmu::counts_at(level, counter.filter) ? loop.instructions : 0;
    expect_exact(counter, events);
    if (counter.start + events > UINT32_MAX) {
      overflows |= uint64_t{1} << counter.number;
      ++interrupts;
    }
  }
  expect(read(kPmovsset), overflows);
  expect(take_interrupts(), interrupts);

  ++totals.loops;
  totals.instructions += loop.instructions;
  totals.switches += loop.switches;
  totals.interrupts += interrupts;
  return loop.switches;
}

void counts_exactly() {
  totals = {};
  write(kPmuserenr, userenr::kAll);
  write(kPmcntenset, pmu::all_counters());
  write(kPmintenset, pmu::all_counters());
  while (count_one_loop() != 0) {
  }
  report("loops", totals.loops);
  report("instructions", totals.instructions);
  report("switches", totals.switches);
  report("interrupts", totals.interrupts);
  report("error", totals.error);
}

constexpr Check kChecks[] = {{"counts_exactly", counts_exactly}};

}  // namespace

const Group kWitness{"witness", kChecks};

}  // namespace guest::witness_checks
