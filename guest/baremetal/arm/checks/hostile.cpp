// SPDX-License-Identifier: MIT
// Any value to any encoding from any level, amid storms of interrupts. The host must survive it,
// and a guest that runs `witness` on the same CPU must not notice.
#include <utility>

#include "check.h"
#include "checks/storm.h"
#include "harness/random.h"
#include "platform/gic.h"
#include "pmu.h"

namespace guest::hostile_checks {
namespace {

using arch::Access;
using arch::Result;

constexpr Level kLevels[] = {Level::kKernel, Level::kUser, Level::kUser32};
constexpr unsigned kLevelCount = arch::kIs64Bit ? 3 : 2;

// Under every op1: all of c9, and c14 but for the timers' four rows.
constexpr unsigned kRows = 16 + 12;
constexpr unsigned kSweepLength = kLevelCount * 2 * 8 * kRows * 8;

// A sweep is slow, since each of its accesses is new code.
constexpr unsigned kStepsPerBout = 1 << 15;
constexpr unsigned kBoutsPerSweep = 32;

struct {
  uint64_t accesses;
  uint64_t done[kLevelCount];
  uint64_t swept;
  uint64_t preemptions;
} totals;

struct alignas(4096) {
  arch::Stub stubs[512];
} pool;

// Noise alone would leave the counters idle, or far from an overflow.
uint64_t random_value(Reg reg) {
  constexpr uint64_t kEvents[] = {event::kSoftwareIncrement, event::kInstructions, event::kCycles,
                                  event::kChain};
  const bool is_type = reg == kPmxevtyper || (reg.is_numbered() && reg != pmevcntr(reg.number()));
  if (is_type && !one_in(4)) {
    return (random_bits() & ~uint64_t{0xffff}) | random_of(kEvents);
  }
  switch (random_below(6)) {
    case 0:
      return UINT64_MAX - random_below(4);
    case 1:
      return UINT32_MAX - random_below(2000);
    case 2:
      return random_below(8);
    case 3:
      return uint64_t{1} << random_below(64);
    default:
      return random_bits();
  }
}

// Mostly one that exists, and now and then the first counter that does not.
Reg random_register() {
  constexpr Reg kNamed[] = {kPmcr,       kPmcntenset, kPmcntenclr, kPmovsclr,  kPmswinc,
                            kPmselr,     kPmceid0,    kPmceid1,    kPmccntr,   kPmxevtyper,
                            kPmxevcntr,  kPmuserenr,  kPmintenset, kPmovsset,  kPmintenclr,
                            kPmcntenset, kPmxevtyper, kPmxevcntr,  kPmccfiltr, kPmmir};
  if (!pmu::has(version::kV3) || !one_in(3)) {
    return random_of(kNamed);
  }
  const unsigned n = random_below(pmu::counters() + 1);
  return one_in(2) ? pmevcntr(n) : pmevtyper(n);
}

void refill_pool() {
  for (arch::Stub& stub : pool.stubs) {
    const Level level = one_in(3) ? kLevels[1 + random_below(kLevelCount - 1)] : Level::kKernel;
    const Reg reg = random_register();
    const Access access{arch::op1_of(level, reg), reg, one_in(4)};
    const bool aarch32 = arch::is_aarch32(level);
    const unsigned operand = random_below(aarch32 ? 15 : 32);
    arch::assemble(stub, level, access, operand, aarch32 && one_in(2));
  }
}

void record(Level level, const Access& access, Result result) {
  const unsigned index = static_cast<unsigned>(level);
  set_case(index << 24 | access.op1 << 20 | access.reg.code() << 8 | unsigned{access.is_read});
  expect(result == Result::kMalformed, false);
  ++totals.accesses;
  totals.done[index] += result == Result::kDone ? 1 : 0;
}

void access_at_random() {
  const arch::Stub& stub = random_of(pool.stubs);
  record(stub.level, stub.access, arch::run(stub, random_value(stub.access.reg)));
}

void access_in_turn(unsigned index) {
  const auto take = [&index](unsigned choices) {
    return std::exchange(index, index / choices) % choices;
  };
  const Level level = kLevels[take(kLevelCount)];
  const bool is_read = take(2) == 0;
  const unsigned op2 = take(8);
  const unsigned row = take(kRows);
  const Access access{take(8), row < 16 ? Reg{9, row, op2} : Reg{14, row - 12, op2}, is_read};
  record(level, access, arch::probe(level, access, random_value(access.reg)).result);
  ++totals.swept;
}

void disturb() {
  constexpr void (*kDisturbances[])() = {
      gic::enable_pmu_interrupt,
      gic::enable_pmu_interrupt,
      gic::disable_pmu_interrupt,
      [] { gic::set_pending(gic::pmu_interrupt()); },
  };
  random_of(kDisturbances)();
}

void step() {
  const uint64_t start = arch::now();
  access_at_random();
  if (one_in(16)) {
    storm::take_pending();
  }
  if (one_in(256)) {
    disturb();
  }
  totals.preemptions += arch::now() - start > arch::ticks_per_second() / 2000 ? 1 : 0;
  if (one_in(2048)) {
    storm::raise();
  }
  if (one_in(1024)) {
    arch::sleep(random_below(arch::ticks_per_second() / 5000));
  }
}

// One event counter at a time, so that none has to wait for a physical one.
void expect_own_counts() {
  pmu::reset();
  write(kPmcntenset, kCycleBit);
  for (unsigned n = 0; n < pmu::counters(); ++n) {
    pmu::program(n, event::kInstructions);
    const uint64_t length = pmu::run_briefly();
    expect(read(pmevcntr(n)), length);
    expect(read(kPmccntr), (n + 1) * length);
    write(kPmcntenclr, uint64_t{1} << n);
  }
}

void hammer() {
  totals = {};
  storm::start();
  for (unsigned bout = 0; totals.accesses < wanted_accesses; ++bout) {
    refill_pool();
    for (unsigned i = 0; i < kStepsPerBout; ++i) {
      step();
      if (bout % kBoutsPerSweep == 0 && i < kSweepLength) {
        access_in_turn(i);
      }
    }
    expect_own_counts();
  }
  report("counters", pmu::counters());
  report("accesses", totals.accesses);
  report("done_in_kernel", totals.done[0]);
  report("done_in_user", totals.done[1]);
  if (arch::kIs64Bit) {
    report("done_in_user32", totals.done[kLevelCount - 1]);
  }
  report("swept", totals.swept);
  report("preemptions", totals.preemptions);
  storm::report_totals();
}

// For a host whose clock is not a count of instructions. A lost interrupt stops the reports.
void hammer_for_ever() {
  constexpr unsigned kStepsPerReport = 4096;
  storm::start(UINT64_MAX);
  while (!has_failed()) {
    refill_pool();
    for (unsigned i = 0; i < kStepsPerReport; ++i) {
      step();
    }
    access_in_turn(random_below(kSweepLength));
    report("accesses", totals.accesses);
    storm::report_totals();
  }
}

constexpr Check kChecks[] = {{"hammer", hammer}};
constexpr Check kEndlessChecks[] = {{"hammer", hammer_for_ever}};

}  // namespace

const Group kHostile{"hostile", kChecks};
const Group kRelentless{"relentless", kEndlessChecks};

}  // namespace guest::hostile_checks
