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

// The work, in steps that each end with an SVC, since only then does QEMU notice an overflow.
constexpr uint32_t kStepLength = 10'000;
constexpr uint32_t kKernelSteps = 200;
constexpr uint32_t kUserSteps = 600;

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

bool accepts(unsigned event) {
  const auto listed = pmu::common_events();
  return event >= 64 || !listed || (*listed >> event & 1) != 0;
}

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

// Only a step takes interrupts, so each is taken as the next begins.
void work(Level level, uint32_t steps) {
  // SUBS r0, r0, #2; BNE back
  Frame step = frame_for(level, {0xe2500002, 0x1afffffd, a32::kSupervisorCall});
  step.cpsr &= ~kInterruptMask;
  step.r[0] = kStepLength;
  work_pc = step.pc;
  for (uint32_t i = 0; i < steps; ++i) {
    Frame frame = step;
    run_frame(&frame);
  }
}

// The driver drops what is counted past an overflow, so a period is a whole number of steps.
void expect_profile(uint32_t event, uint32_t excluded, uint32_t steps_per_sample) {
  set_case(excluded | event);
  profile = {};
  gic::set_pmu_handler(take_sample);
  expect(accepts(event), true);
  start(excluded | event);
  work(Level::kKernel, kKernelSteps);
  work(Level::kUser, kUserSteps);
  stop();

  const uint32_t kernel = (excluded & filter::kNoKernel) != 0 ? 0 : kKernelSteps / steps_per_sample;
  const uint32_t user = (excluded & filter::kNoUser) != 0 ? 0 : kUserSteps / steps_per_sample;
  // The last of each part is taken in the next part, or never.
  expect_between(profile.kernel, kernel == 0 ? 0 : kernel - 1, kernel);
  // The kernel's own work between user steps is sampled at the start of the next.
  const uint32_t between_steps = kernel != 0 && user == 0 ? kUserSteps / steps_per_sample / 10 : 0;
  expect_between(profile.user, user == 0 ? 0 : user - 1, user + between_steps);
  expect(profile.outside_the_work, 0);
}

template <uint32_t Excluded>
void samples() {
  for (const uint32_t event : {event::kInstructions, event::kCycles}) {
    expect_profile(event, Excluded, 10);
  }
}

// The driver shortens its period for PMCR.D, which slows only the cycle counter.
void divided() {
  write(kPmcr, pmcr::kDivide);
  write(kPmccfiltr, filter::kNoKernel);
  write(kPmcntenset, kCycleBit);
  expect_profile(event::kInstructions, filter::kNoKernel, 1);
  const uint32_t cycles = kUserSteps * (kStepLength + 1) / 64;
  expect_between(read(kPmccntr), cycles - cycles / 1000, cycles + cycles / 1000);
}

void checks_its_event() {
  constexpr unsigned kReserved = 0x3f;
  expect(accepts(kReserved), !pmu::common_events());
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
