// SPDX-License-Identifier: MIT
// What a PMU access costs, in nanoseconds of the guest's clock. docs/performance.md has the method.
#include "check.h"
#include "platform/gic.h"
#include "platform/psci.h"
#include "pmu.h"
#include "timing.h"

namespace guest {
namespace {

constexpr unsigned kRepeats = 1000;
constexpr uint64_t kRunning = pmcr::kEnable | (arch::kIs64Bit ? pmcr::kLongCycles : 0);
constexpr uint64_t kSamplePeriod = kBusyLoopInstructions / kRepeats;
// As Linux reaches counter 0 in each execution state.
constexpr Reg kCounter = arch::kIs64Bit ? pmevcntr(0) : kPmxevcntr;
constexpr Reg kType = arch::kIs64Bit ? pmevtyper(0) : kPmxevtyper;

template <typename Body>
[[gnu::noinline]] uint64_t time_loop(Body body) {
  const uint64_t start = arch::now();
  for (unsigned i = 0; i < kRepeats; ++i) {
    body();
    asm volatile("");
  }
  return arch::now() - start;
}

template <typename Body>
void measure(std::string_view name, Body body, unsigned operations = 1) {
  report_mean(name, time_loop(body) - time_loop([] {}), uint64_t{kRepeats} * operations);
}

void stop_and_start() {
  arch::write<kPmcr>(kRunning & ~pmcr::kEnable);
  arch::write<kPmcr>(kRunning);
}

// Shows that the clock ticks once an instruction, and what any trip to the hypervisor costs.
void references() {
  measure("ten_instructions", [] { asm volatile(".rept 10; nop; .endr"); });
  measure("null_hypercall", [] { psci::version(); });
}

void accesses() {
  pmu::program(0, event::kInstructions);
  write(kPmcr, kRunning);
  measure("read", [] { arch::read<kCounter>(); });
  measure("write", [] { arch::write<kCounter>(1); });
  // Two events in turn, so that no write leaves the register as it was.
  const auto select_twice = [] {
    arch::write<kType>(event::kCycles);
    arch::write<kType>(event::kInstructions);
  };
  measure("select", select_twice, 2);
  measure("stop_start", [] { stop_and_start(); });
  // It was running all along.
  expect_between(read(kCounter), kRepeats, UINT32_MAX);

  pmu::count_on_all(0);
  measure("stop_start_all", [] { stop_and_start(); });
}

volatile uint64_t samples;

// The nine accesses that Linux's arm64 driver makes for one overflow of the cycle counter, with its
// barriers. Its ARMv7 driver makes four of them.
void take_sample() {
  arch::write<kPmovsclr>(arch::read<kPmovsclr>());
  const uint64_t stopped = arch::read<kPmcr>() & ~pmcr::kEnable;
  arch::synchronize();
  arch::write<kPmcr>(stopped);
  arch::write<kPmccntr>(arch::read<kPmccntr>() - kSamplePeriod);
  arch::write<kPmuserenr>(0);
  const uint64_t started = arch::read<kPmcr>() | pmcr::kEnable;
  arch::synchronize();
  arch::write<kPmcr>(started);
  samples = samples + 1;
}

void sampling() {
  const uint64_t undisturbed = time_busy_loop();
  samples = 0;
  gic::set_pmu_handler(take_sample);
  write(kPmccntr, -kSamplePeriod);
  write(kPmcntenset, kCycleBit);
  write(kPmintenset, kCycleBit);
  write(kPmcr, kRunning);
  const uint64_t sampled = time_busy_loop();
  expect_between(samples, kRepeats - 1, kRepeats + 1);
  if (samples != 0) {
    report_mean("sample", sampled - undisturbed, samples);
  }
}

constexpr Check kChecks[] = {
    {"references", references}, {"accesses", accesses, 1}, {"sampling", sampling}};

}  // namespace

constinit const Group kCost{"cost", kChecks};

}  // namespace guest
