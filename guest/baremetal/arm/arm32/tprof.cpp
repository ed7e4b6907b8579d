// SPDX-License-Identifier: MIT
// The accesses of NetBSD's ARMv7 profiler, in its order, and the samples that they must give.
#include "check.h"
#include "frame.h"
#include "platform/gic.h"
#include "pmu.h"

namespace guest::arch::tprof_checks {
namespace {

constexpr unsigned kCounter = 1;
constexpr uint32_t kCounterBit = 1 << kCounter;
constexpr uint32_t kSamplesPerSecond = 10'000;

// The work, in instructions. At that rate, neither part ends near a sample.
constexpr uint32_t kKernelWork = 2'030'000;
constexpr uint32_t kUserWork = 6'030'000;

struct Profile {
  uint32_t kernel;
  uint32_t user;
  uint32_t outside_the_work;
};

uint32_t period;
uint32_t work_pc;
Profile profile;

template <Reg R>
void write_selected(uint32_t value) {
  write<kPmselr>(kCounter);
  synchronize();
  write<R>(value);
}

void reload() { write_selected<kPmxevcntr>(1 - period); }

bool accepts(unsigned event) { return event >= 64 || (pmu::common_events() >> event & 1) != 0; }

void take_sample() {
  const uint32_t flags = read<kPmovsclr>();
  if ((flags & kCounterBit) != 0) {
    ++(interrupted_kernel() ? profile.kernel : profile.user);
    profile.outside_the_work += interrupted_pc() - work_pc < 12 ? 0 : 1;
    reload();
  }
  write<kPmovsclr>(flags);
}

void start(uint32_t type) {
  // The emulated CPU runs at the rate of its clock.
  period = ticks_per_second() / kSamplesPerSecond;
  period /= (read<kPmcr>() & pmcr::kDivide) != 0 ? 64 : 1;
  write<kPmcr>(read<kPmcr>() | pmcr::kEnable);
  write<kPmcntenclr>(kCounterBit);
  write_selected<kPmxevtyper>(type);
  write<kPmintenset>(kCounterBit);
  write<kPmovsclr>(kCounterBit);
  reload();
  write<kPmcntenset>(kCounterBit);
}

void stop() {
  write<kPmcntenclr>(kCounterBit);
  write<kPmintenclr>(kCounterBit);
  write<kPmcr>(read<kPmcr>() & ~pmcr::kEnable);
}

// Only this takes interrupts.
void work(Level level, uint32_t instructions) {
  // SUBS r0, r0, #2; BNE back
  Frame frame = frame_for(level, {0xe2500002, 0x1afffffd, a32::kSupervisorCall});
  frame.cpsr &= ~kInterruptMask;
  frame.r[0] = instructions;
  work_pc = frame.pc;
  run_frame(&frame);
}

void take_profile(uint32_t event, uint32_t excluded) {
  set_case(excluded | event);
  profile = {};
  gic::set_pmu_handler(take_sample);
  expect(accepts(event), true);
  start(excluded | event);
  work(Level::kKernel, kKernelWork);
  work(Level::kUser, kUserWork);
  stop();
  expect(profile.outside_the_work, 0);
}

template <uint32_t Excluded>
void samples() {
  for (const uint32_t event : {event::kInstructions, event::kCycles}) {
    take_profile(event, Excluded);
    expect(profile.kernel, (Excluded & filter::kNoKernel) != 0 ? 0 : kKernelWork / period);
    expect(profile.user, (Excluded & filter::kNoUser) != 0 ? 0 : kUserWork / period);
  }
}

// The driver shortens its period for PMCR.D, which slows only the cycle counter.
void divided() {
  write(kPmcr, pmcr::kDivide);
  write(kPmccfiltr, filter::kNoKernel);
  write(kPmcntenset, kCycleBit);
  take_profile(event::kInstructions, filter::kNoKernel);
  expect(profile.kernel, 0);
  // A hypervisor may hold the samples to ten times the driver's rate.
  expect_between(profile.user, kUserWork / (uint64_t{64} * period) * 10, kUserWork / (period - 1));
  expect_between(read(kPmccntr), kUserWork / 64 - 1, kUserWork / 64 + 1);
}

void checks_its_event() {
  constexpr unsigned kReserved = 0x3f;
  expect(accepts(kReserved), false);
}

constexpr Check kChecks[] = {
    {"checks_its_event", checks_its_event},
    {"everywhere", samples<0>, 2},
    {"user_only", samples<filter::kNoKernel>, 2},
    {"kernel_only", samples<filter::kNoUser>, 2},
    {"nowhere", samples<filter::kNoKernel | filter::kNoUser>, 2},
    {"divided", divided, 2},
};

}  // namespace

const Group kTprof{"tprof", kChecks};

}  // namespace guest::arch::tprof_checks
