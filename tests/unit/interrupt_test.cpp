// SPDX-License-Identifier: MIT
// The overflow line, and the limit on its rate.
#include <gtest/gtest.h>

#include "fake_host.h"

namespace fake {
namespace {

constexpr uint64_t kMillisecond = kClockHz / 1000;

vpmu_policy limited_to(uint32_t rate) {
  vpmu_policy policy = policy_of(2, 2);
  policy.max_irq_rate = rate;
  return policy;
}

// Counter 0 overflows at every event and is reloaded when the line rises. Counter 1 just counts.
void storm(Cpu& cpu, Guest& guest, uint64_t ticks) {
  constexpr uint64_t kStep = 10'000;
  for (uint64_t done = 0; done < ticks; done += kStep) {
    if (guest.line()) {
      guest.write(kPmovsclr, 1);
      guest.write(pmevcntr(0), UINT32_MAX);
    }
    cpu.run(Level::kUser, kStep);
  }
}

void prepare_storm(Guest& guest) {
  guest.start(0, kInstructions, UINT32_MAX);
  guest.start(1, kInstructions);
  guest.write(kPmintenset, 1);
}

TEST(Line, IsALevelThatFollowsThreeRegisters) {
  Cpu cpu;
  Guest guest(cpu, 1);
  for (const unsigned state : {0, 1, 3, 7, 6, 7, 5, 7, 3, 2, 4}) {
    guest.write((state & 1) != 0 ? kPmovsset : kPmovsclr, 1);
    guest.write((state & 2) != 0 ? kPmintenset : kPmintenclr, 1);
    guest.write(kPmcr, state >> 2);
    EXPECT_EQ(guest.line(), state == 7) << state;
  }
}

TEST(Line, RisesOnceEachPeriod) {
  Cpu cpu;
  Guest guest(cpu, 1);
  guest.write(kPmcr, kLC);
  guest.start(kCycleCounter, 0, -uint64_t{100'000});
  guest.write(kPmintenset, kCycleBit);
  for (int sample = 0; sample < 800; ++sample) {
    cpu.run(Level::kUser, 99'999);
    ASSERT_FALSE(guest.line());
    cpu.run(Level::kUser, 1);
    ASSERT_TRUE(guest.line());
    guest.write(kPmovsclr, kCycleBit);
    guest.write(kPmccntr, -uint64_t{100'000});
  }
  EXPECT_EQ(guest.stats().interrupts, 800);
  EXPECT_EQ(guest.stats().delayed_interrupts, 0);
}

TEST(Rate, AStormIsDelayedAndItsCountsStayRight) {
  Cpu cpu;
  Guest guest(cpu, limited_to(1000));
  prepare_storm(guest);
  storm(cpu, guest, kClockHz);
  EXPECT_GE(guest.rises(), 980);
  EXPECT_LE(guest.rises(), 1000);
  EXPECT_GE(guest.stats().delayed_interrupts, 950);
  EXPECT_EQ(guest.read(pmevcntr(1)), kClockHz);
}

TEST(Rate, TimeSpentPreemptedEarnsNoInterrupts) {
  Cpu cpu;
  Guest guest(cpu, limited_to(1000));
  prepare_storm(guest);
  for (int turn = 0; turn < 100; ++turn) {
    storm(cpu, guest, kMillisecond);
    cpu.switch_to(nullptr);
    cpu.run(Level::kUser, 30 * kMillisecond);
    cpu.switch_to(&guest);
  }
  EXPECT_LE(guest.rises(), 100 + 1000 / 64);
}

TEST(Rate, AnIdleGuestIsWokenForAnInterruptThatItIsOwed) {
  Cpu cpu;
  Guest guest(cpu, limited_to(10));
  prepare_storm(guest);
  storm(cpu, guest, kMillisecond);
  ASSERT_FALSE(guest.line());
  cpu.switch_to(nullptr, true);
  ASSERT_GT(guest.deadline(), Pmu::now);
  cpu.run(Level::kHypervisor, guest.deadline() - Pmu::now);
  cpu.switch_to(&guest);
  EXPECT_TRUE(guest.line());
}

TEST(Rate, AGuestThatNeverClearsTheOverflowIsLimitedToo) {
  Cpu cpu;
  Guest guest(cpu, limited_to(640));
  prepare_storm(guest);
  cpu.run(Level::kUser, 1);
  unsigned taken = 0;
  for (; guest.line() && taken < 1000; ++taken) {
    guest.do_work(vpmu_vcpu_resample(guest.state()));
  }
  EXPECT_EQ(taken, 11);
  cpu.run(Level::kUser, 2 * kMillisecond);
  EXPECT_TRUE(guest.line());
}

TEST(Strays, AnInterruptWithNoSourceCannotLoop) {
  Cpu cpu;
  unsigned served = 1;
  while (!cpu.interrupt() && served < 1000) {
    ++served;
  }
  EXPECT_EQ(served, 101);
}

TEST(Strays, AGuestCannotMakeTheLineLookStuck) {
  Cpu cpu;
  Guest guest(cpu, 1);
  cpu.masked = true;
  for (int i = 0; i < 1000; ++i) {
    guest.start(0, kInstructions, UINT32_MAX);
    cpu.run(Level::kUser, 1);
    guest.read(kPmovsset);  // The trap takes the overflow, but the interrupt is on its way.
    ASSERT_FALSE(cpu.interrupt());
  }
}

}  // namespace
}  // namespace fake
