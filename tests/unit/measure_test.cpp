// SPDX-License-Identifier: MIT
// The host's usage counts and alarms.
#include <gtest/gtest.h>

#include "fake_host.h"

namespace fake {
namespace {

constexpr uint32_t kUserOnly = 1U << VPMU_MODE_USER;
constexpr uint64_t kLong = uint64_t{5} << 32;

TEST(Usage, CountsTheGuestAndNotTheHypervisor) {
  Cpu cpu;
  vpmu_usage totals{};
  for (int turn = 0; turn < 2; ++turn) {
    vpmu_usage_start(cpu.enter());
    cpu.run(Level::kUser, kLong);
    cpu.run(Level::kHypervisor, 100);
    cpu.emit(Level::kKernel, kCycles, 7);
    vpmu_usage_stop(cpu.enter(), &totals);
    cpu.run(Level::kUser, 1000);
  }
  EXPECT_EQ(totals.instructions, 2 * kLong);
  EXPECT_EQ(totals.cycles, 2 * kLong + 14);
  EXPECT_EQ(totals.ticks, 2 * kLong + 200);
  EXPECT_EQ(totals.cycles_ticks, totals.ticks);
  EXPECT_EQ(cpu.pmu().enabled(), 0);
}

TEST(Usage, SaysForHowLongTheGuestLeftItACounter) {
  Cpu cpu;
  Guest guest(cpu, 6);
  vpmu_usage_start(cpu.enter());
  cpu.run(Level::kUser, 1);
  guest.hold_every_counter();
  cpu.run(Level::kUser, 10);
  guest.write(kPmcntenclr, 1);
  cpu.run(Level::kUser, 100);
  vpmu_usage totals{};
  vpmu_usage_stop(cpu.enter(), &totals);
  EXPECT_EQ(totals.ticks, 111);
  EXPECT_EQ(std::pair(totals.cycles, totals.cycles_ticks), std::pair(101UL, 101UL));
  EXPECT_EQ(std::pair(totals.instructions, totals.instructions_ticks), std::pair(1UL, 1UL));
  EXPECT_EQ(guest.read(pmevcntr(5)), 110);
}

class Alarm : public testing::Test {
 protected:
  Alarm() {
    cpu_.serve_host = [this](unsigned found, Level) {
      if ((found & VPMU_INTERRUPT_ALARM) != 0) {
        ++rung_;
        whole_ = vpmu_alarm_stop(cpu_.enter(), &counted_);
      }
    };
  }

  Cpu cpu_;
  Guest guest_{cpu_, 6};
  unsigned rung_ = 0;
  uint64_t counted_ = 0;
  bool whole_ = false;
};

TEST_F(Alarm, RingsAtExactlyItsCountThoughItChangesCounters) {
  vpmu_alarm_start(cpu_.enter(), kCycles, kUserOnly, kLong);
  cpu_.run(Level::kUser, 1000);
  guest_.start(kCycleCounter, 0);
  cpu_.run(Level::kKernel, kLong);
  cpu_.run(Level::kUser, kLong - 1001);
  EXPECT_EQ(rung_, 0);
  cpu_.run(Level::kUser, 1);
  EXPECT_EQ(rung_, 1);
  EXPECT_EQ(counted_, kLong);
  EXPECT_TRUE(whole_);
}

TEST_F(Alarm, TakesTheLastCounterFromAUsageCount) {
  guest_.hold_every_counter();
  guest_.write(kPmcntenclr, 1);
  vpmu_usage_start(cpu_.enter());
  vpmu_alarm_start(cpu_.enter(), kInstructions, kUserOnly, 10);
  cpu_.run(Level::kUser, 15);
  EXPECT_EQ(counted_, 10);
  vpmu_usage totals{};
  vpmu_usage_stop(cpu_.enter(), &totals);
  EXPECT_EQ(totals.cycles, 5);
}

TEST_F(Alarm, SaysAtOnceThatAGuestHasDisplacedIt) {
  vpmu_alarm_start(cpu_.enter(), kCycles, kUserOnly, 1000);
  cpu_.run(Level::kUser, 10);
  guest_.hold_every_counter();
  cpu_.run(Level::kUser, 1);
  EXPECT_EQ(rung_, 1);
  EXPECT_EQ(counted_, 10);
  EXPECT_FALSE(whole_);
}

TEST_F(Alarm, OnlyCyclesFitOnTheCycleCounter) {
  guest_.hold_every_counter();
  cpu_.switch_to(nullptr);
  EXPECT_FALSE(vpmu_vcpu_leaves_room(guest_.state(), kCycles));
  cpu_.switch_to(&guest_);
  guest_.write(kPmcntenclr, kCycleBit);
  cpu_.switch_to(nullptr);
  EXPECT_TRUE(vpmu_vcpu_leaves_room(guest_.state(), kCycles));
  EXPECT_FALSE(vpmu_vcpu_leaves_room(guest_.state(), kInstructions));
}

TEST(CycleRate, IsMeasuredAgainstTheClockAndLeavesTheCounterStopped) {
  Cpu cpu;
  cpu.pmu().before_access = [&cpu] {
    Pmu::now += 1000;
    cpu.pmu().count(Level::kHypervisor, 2500, kCycles);
  };
  EXPECT_EQ(vpmu_cpu_measure_hz(cpu.enter(), 500), 2'500'000'000);
  EXPECT_EQ(cpu.pmu().enabled(), 0);
}

}  // namespace
}  // namespace fake
