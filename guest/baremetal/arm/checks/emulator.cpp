// SPDX-License-Identifier: MIT
// What the strict emulator promises beyond the architecture (docs/contributing/strict-emulator.md).
#include <algorithm>

#include "check.h"
#include "frame.h"
#include "platform/gic.h"
#include "platform/psci.h"
#include "pmu.h"

namespace guest::emulator_checks {
namespace {

constexpr uint64_t kRefills = 0x03;
constexpr uint64_t kBranches = 0x12;
constexpr uint64_t kMispredictions = 0x10;
constexpr uint64_t kAccesses = 0x13;
constexpr uint64_t kReads = 0x40;
constexpr uint64_t kWrites = 0x41;
constexpr uint64_t kReadRefills = 0x42;
constexpr uint64_t kWriteRefills = 0x43;

Reg watched;
volatile uint32_t seen;
volatile bool interrupted;

// The count that the handler finds. With a period of 0, the line rises as counting starts.
uint32_t count_in_handler(unsigned n, uint32_t period) {
  watched = n == kCycleIndex ? kPmccntr : pmevcntr(n);
  interrupted = false;
  gic::set_pmu_handler([] {
    seen = read(watched);
    write(kPmcr, 0);
    write(kPmovsclr, UINT32_MAX);
    interrupted = true;
  });
  write(watched, -period);
  write(kPmcntenset, 1U << n);
  write(kPmintenset, 1U << n);
  write(kPmovsset, period == 0 ? 1U << n : 0);
  arch::unmask_interrupts();
  write(kPmcr, pmcr::kEnable);
  for (unsigned patience = 2 * period + 100'000; patience != 0 && !interrupted; --patience) {
  }
  arch::mask_interrupts();
  expect(interrupted, true);
  pmu::reset();
  return seen;
}

void interrupts_on_the_event() {
  const struct {
    unsigned n;
    uint64_t event;
  } cases[] = {{kCycleIndex, 0},
               {0, event::kInstructions},
               {1, event::kCycles},
               {2, kAccesses},
               {3, kBranches}};
  for (const auto& [n, event] : cases) {
    uint32_t at_once = 0;
    for (const uint32_t period : {0, 100, 101, 102, 103, 104, 65'535, 65'536, 200'003}) {
      set_case(n << 24 | period);
      write(pmevtyper(n), event);
      const uint32_t count = count_in_handler(n, period);
      at_once = period == 0 ? count : at_once;
      expect(count, at_once);
    }
  }
}

void latency() {
  uint32_t least = UINT32_MAX;
  uint32_t most = 0;
  for (unsigned round = 0; round < 200; ++round) {
    const uint32_t count = count_in_handler(kCycleIndex, 1000);
    least = std::min(least, count);
    most = std::max(most, count);
  }
  report("least_latency", least);
  report("most_latency", most);
}

// Three instructions at user level, in a block that also has others.
void counts_parts_of_blocks() {
  constexpr uint32_t kNop = arch::kIs64Bit ? 0xd503201f : 0xe320f000;
  constexpr uint32_t kTrappedRead = 0xd53b0020;  // mrs x0, ctr_el0
  constexpr uint32_t kToUserMode = 0xf1020010;   // cps #16
  arch::Frame frame =
      arch::kIs64Bit ? arch::frame_for(Level::kUser, {kNop, kNop, kTrappedRead, kNop, kNop, 0})
                     : arch::frame_for(Level::kKernel, {kNop, kToUserMode, kNop, kNop, 0xef000000});
  pmu::program(0, filter::kNoKernel | event::kInstructions);
  write(kPmcr, pmcr::kEnable);
  arch::run_frame(&frame);
  expect(read(pmevcntr(0)), 3);
}

constexpr unsigned kSteps = 4096;

// The events of kSteps steps, without those of starting and ending.
uint64_t events_in(void (*work)(unsigned steps), uint64_t event) {
  uint64_t counts[3];
  for (unsigned round = 0; round < 3; ++round) {
    pmu::program(0, event);
    write(kPmcr, pmcr::kEnable);
    work((round + 1) * kSteps);
    write(kPmcr, 0);
    counts[round] = read(pmevcntr(0));
  }
  return counts[2] - counts[1];
}

constexpr unsigned kLineSize = 64;
constexpr unsigned kCacheSize = 32 << 10;
alignas(kLineSize) volatile uint8_t memory[2 * kCacheSize];

template <unsigned kSpan, unsigned kStride, bool kStores = false>
void walk(unsigned steps) {
  for (unsigned step = 0; step < steps; ++step) {
    if constexpr (kStores) {
      memory[step * kStride % kSpan] = 0;
    } else {
      [[maybe_unused]] const uint8_t byte = memory[step * kStride % kSpan];
    }
  }
}

void cache() {
  constexpr auto kFits = walk<kCacheSize, kLineSize>;
  constexpr auto kMisses = walk<2 * kCacheSize, kLineSize>;
  constexpr auto kStoresMiss = walk<2 * kCacheSize, kLineSize, true>;
  expect(events_in(kFits, kAccesses), kSteps);
  expect(events_in(kFits, kRefills), 0);
  expect(events_in(kMisses, kAccesses), kSteps);
  expect(events_in(kMisses, kRefills), kSteps);
  expect(events_in(walk<2 * kCacheSize, kLineSize / 4>, kRefills), kSteps / 4);
  for (const uint64_t event : {kReads, kReadRefills, kWrites, kWriteRefills}) {
    const bool of_stores = event == kWrites || event == kWriteRefills;
    set_case(event);
    expect(events_in(kMisses, event), of_stores ? 0 : kSteps);
    expect(events_in(kStoresMiss, event), of_stores ? kSteps : 0);
  }
}

[[gnu::noipa]] void here() {}
[[gnu::noipa]] void there() {}
void (*volatile targets[])() = {here, there};

// A step has a call, a return and the loop's branch.
template <unsigned kTargets>
void call(unsigned steps) {
  for (unsigned step = 0; step < steps; ++step) {
    targets[step % kTargets]();
  }
}

void branches() {
  expect(events_in(call<1>, kBranches), uint64_t{3} * kSteps);
  expect(events_in(call<2>, kBranches), uint64_t{3} * kSteps);
  expect(events_in(call<1>, kMispredictions), 0);
  expect(events_in(call<2>, kMispredictions), kSteps);
}

void advertises() {
  report("pmceid0", read(kPmceid0));
  report("pmceid1", read(kPmceid1));
  only_measures();
}

// Both CPUs work at once, and so leave it to the first to compare.
struct Work {
  uint64_t instructions;
  uint64_t cycles;
  uint64_t switches;
  unsigned overflows;
} done[2];

void count_a_long_loop() {
  pmu::reset();
  pmu::count_on_all(0);
  write(kPmcr, pmcr::kEnable);
  const uint64_t switches = arch::spin(UINT64_MAX, 200'000'000).switches;
  write(kPmcr, 0);
  done[arch::cpu_affinity()] = {read(pmevcntr(0)), read(kPmccntr), switches, 0};
}

void two_cpus_count_apart() {
  void (*volatile work)() = count_a_long_loop;
  work();
  const Work alone = done[0];
  expect(psci::run_on_second_cpu(work, work), true);
  for (const Work& each : done) {
    expect(each.instructions, alone.instructions);
    expect(each.cycles, alone.cycles);
    expect_between(each.switches, 1, UINT32_MAX);
  }
}

constexpr unsigned kOverflows = 100;

// Only the GIC is polled, so no access to the PMU prompts an overflow.
void await_overflows() {
  pmu::reset();
  gic::init_cpu();
  gic::enable_pmu_interrupt();
  write(kPmcntenset, kCycleBit);
  write(kPmintenset, kCycleBit);
  unsigned overflows = 0;
  for (unsigned round = 0; round < kOverflows; ++round) {
    write(kPmccntr, UINT32_MAX - 100'000);
    write(kPmcr, pmcr::kEnable);
    while (gic::acknowledge() != gic::pmu_interrupt()) {
    }
    write(kPmcr, 0);
    overflows += read(kPmovsset) == kCycleBit && static_cast<int32_t>(read(kPmccntr)) >= 0;
    write(kPmovsclr, kCycleBit);
    gic::end(gic::pmu_interrupt());
  }
  done[arch::cpu_affinity()].overflows = overflows;
}

void two_cpus_overflow_apart() {
  expect(psci::run_on_second_cpu(await_overflows, await_overflows), true);
  expect(done[0].overflows, kOverflows);
  expect(done[1].overflows, kOverflows);
}

// A line that skids must not wait for instructions while the CPU sleeps.
void skids_into_sleep() {
  write(kPmintenset, kCycleBit);
  write(kPmovsset, kCycleBit);
  write(kPmcr, pmcr::kEnable);
  expect(arch::sleep(arch::ticks_per_second()), false);
}

void stops_in_sleep() {
  pmu::count_on_all(0);
  write(kPmcr, pmcr::kEnable);
  expect(arch::sleep(1'000'000), true);
  expect_between(read(kPmccntr), 1, 1000);
}

void absent_counter() {
  const Reg reg = pmevcntr(pmu::counters());
  report("absent_write", static_cast<uint64_t>(pmu::try_write(Level::kKernel, reg, 7).result));
  const auto [result, value] = pmu::try_read(Level::kKernel, reg);
  report("absent_read", static_cast<uint64_t>(result));
  expect(result == arch::Result::kDone ? value : 0, 0);
}

void registers() {
  expect(read(kPmcr) & pmcr::kEnable, 0);
  for (const Reg reg : {kPmcntenset, kPmintenset, kPmovsset, kPmselr, kPmccntr, kPmccfiltr,
                        pmevcntr(0), pmevtyper(0)}) {
    report("reset_", reg.code(), read(reg));
  }
}

constexpr Check kChecks[] = {
    {"interrupts_on_the_event", interrupts_on_the_event, 4},
    {"latency", latency},
    {"counts_parts_of_blocks", counts_parts_of_blocks, 1},
    {"cache", cache, 1},
    {"branches", branches, 1},
    {"advertises", advertises},
    {"two_cpus_count_apart", two_cpus_count_apart, 1},
    {"two_cpus_overflow_apart", two_cpus_overflow_apart},
    {"skids_into_sleep", skids_into_sleep},
    {"stops_in_sleep", stops_in_sleep},
    {"absent_counter", absent_counter},
};
constexpr Check kPowerOnChecks[] = {{"registers", registers}};

}  // namespace

const Group kEmulator{"emulator", kChecks};
const Group kPowerOn{"power_on", kPowerOnChecks, Start::kUntouched};

}  // namespace guest::emulator_checks
