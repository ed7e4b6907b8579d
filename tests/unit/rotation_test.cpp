// SPDX-License-Identifier: MIT
// More counters than the guest's share of the hardware.
#include <gtest/gtest.h>

#include <bit>

#include "fake_host.h"

namespace fake {
namespace {

constexpr uint64_t kSlice = kClockHz / 100;

class Rotation : public testing::Test {
 protected:
  void start(unsigned counters) {
    for (unsigned counter = 0; counter < counters; ++counter) {
      guest_.start(counter, kNotKernel | kInstructions);
    }
  }

  vpmu_counter_stats stats(unsigned counter) {
    vpmu_counter_stats stats;
    EXPECT_EQ(vpmu_vcpu_get_counter_stats(guest_.state(), counter, &stats), VPMU_OK);
    return stats;
  }

  Cpu cpu_;
  Guest guest_{cpu_, policy_of(12, 3)};
};

TEST_F(Rotation, ScaledCountsAgreeWithTheTruthBesideABusyNeighbour) {
  start(12);
  guest_.start(kCycleCounter, 0);
  Guest neighbour(cpu_, 6);
  neighbour.start(0, kInstructions);
  for (int slice = 0; slice < 100; ++slice) {
    cpu_.switch_to(&guest_);
    cpu_.run(Level::kUser, kSlice);
    cpu_.switch_to(&neighbour);
    cpu_.run(Level::kUser, 3 * kSlice);
  }
  for (unsigned counter = 0; counter < 12; ++counter) {
    const vpmu_counter_stats times = stats(counter);
    EXPECT_EQ(times.active_ticks, kClockHz);
    EXPECT_NEAR(times.measured_ticks, 0.25 * kClockHz, 0.01 * kClockHz);
  }
  cpu_.switch_to(&guest_);
  for (unsigned counter = 0; counter < 12; ++counter) {
    EXPECT_NEAR(guest_.read(pmevcntr(counter)), kClockHz, 0.005 * kClockHz);
  }
  EXPECT_EQ(guest_.read(kPmccntr), kClockHz);
  EXPECT_EQ(guest_.stats().peak_physical, 3);
}

TEST_F(Rotation, CountsNeverGoBackwardsWhenTheRateFalls) {
  start(12);
  std::array<uint64_t, 12> last{};
  for (unsigned step = 0; step < 2000; ++step) {
    cpu_.run(step / 37 % 2 == 0 ? Level::kUser : Level::kKernel, 77'777);
    ASSERT_LE(std::popcount(cpu_.pmu().enabled()), 3);
    for (unsigned counter = 0; counter < 12; ++counter) {
      const uint64_t value = guest_.read(pmevcntr(counter));
      ASSERT_GE(value, last.at(counter));
      last.at(counter) = value;
    }
  }
  EXPECT_GT(last[11], 0);
}

TEST_F(Rotation, APausedOrStoppedGuestGainsNothing) {
  start(12);
  cpu_.run(Level::kUser, kSlice);
  const uint64_t before = guest_.read(pmevcntr(7));
  cpu_.switch_to(nullptr);
  cpu_.run(Level::kUser, kClockHz);
  cpu_.switch_to(&guest_);
  guest_.write(kPmcr, 0);
  cpu_.run(Level::kUser, kSlice);
  EXPECT_EQ(guest_.read(pmevcntr(7)), before);
}

TEST_F(Rotation, WithinTheShareCountsAreExactAndNoTimerRuns) {
  start(3);
  cpu_.run(Level::kUser, kSlice + 1);
  EXPECT_EQ(guest_.read(pmevcntr(2)), kSlice + 1);
  EXPECT_EQ(guest_.deadline(), 0);
}

TEST_F(Rotation, AWaitingCounterStillOverflows) {
  start(12);
  cpu_.run(Level::kUser, kSlice);
  guest_.write(pmevcntr(11), -uint32_t{kSlice});
  guest_.write(kPmintenset, 1U << 11);
  cpu_.run(Level::kUser, kSlice * 8 / 10);
  EXPECT_FALSE(guest_.line());
  cpu_.run(Level::kUser, kSlice * 4 / 10);
  EXPECT_TRUE(guest_.line());
}

TEST_F(Rotation, ASmallerShareTakesEffectAtOnce) {
  start(3);
  ASSERT_EQ(guest_.set_policy(policy_of(12, 1)), VPMU_OK);
  EXPECT_EQ(std::popcount(cpu_.pmu().enabled()), 1);
  cpu_.run(Level::kUser, 30 * kSlice);
  EXPECT_NEAR(guest_.read(pmevcntr(2)), 30 * kSlice, 0.3 * kSlice);
}

}  // namespace
}  // namespace fake
