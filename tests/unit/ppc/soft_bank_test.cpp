// SPDX-License-Identifier: MIT
#include "vpmu/soft-bank.h"

#include <gtest/gtest.h>

namespace {

// One slot, which counts in user mode.
class SoftBank : public testing::Test {
 protected:
  static constexpr uint32_t kRange = 1U << VPMU_SLOT_WIDTH;
  static constexpr unsigned kSlot = 31;
  static inline uint64_t now;
  static inline uint32_t hz;

  void program(uint32_t event, uint32_t left, uint32_t time_base_bit = 0) {
    bank_ = {};
    bank_.now = [] { return now; };
    bank_.time_base = [](uint32_t* rate, uint64_t* offset) {
      *rate = hz;
      *offset = -uint64_t{3};
    };
    bank_.running = 1U << kSlot;
    bank_.config[kSlot] = time_base_bit << 16 | event << 8 | 1U << VPMU_STATE_USER;
    bank_.value[kSlot] = kRange - left;
  }

  void run(uint64_t instructions, uint64_t ns_each) {
    now += instructions * ns_each;
    vpmu_soft_bank_advance(&bank_, instructions, ns_each);
  }

  void expect_overflow_at_the_end_of_the_headroom(uint64_t ns_each) {
    run(vpmu_soft_bank_headroom(&bank_, 0, ns_each) - 1, ns_each);
    EXPECT_EQ(bank_.overflowed, 0);
    run(1, ns_each);
    EXPECT_EQ(bank_.overflowed, 1U << kSlot);
  }

  vpmu_soft_bank bank_{};
};

TEST_F(SoftBank, CountsInstructionsAndNanosecondsInItsStatesAlone) {
  for (const uint32_t event : {VPMU_EVENT_INSTRUCTIONS, VPMU_EVENT_CYCLES}) {
    program(event, 1);
    run(10, 8);
    for (const unsigned state : {VPMU_STATE_KERNEL, VPMU_STATE_MARKED, VPMU_STATE_NOWHERE}) {
      bank_.state = state;
      run(10, 8);
      EXPECT_EQ(vpmu_soft_bank_headroom(&bank_, 0, 8), INT64_MAX);
    }
    EXPECT_EQ(bank_.value[kSlot], event == VPMU_EVENT_CYCLES ? 79 : 9);
  }
}

TEST_F(SoftBank, CountsTheRisesOfATimeBaseBit) {
  hz = 1'000'000'000;
  now = 3;  // The time base is 0.
  program(VPMU_EVENT_TIME_BASE, kRange, 3);
  for (unsigned time_base = 1; time_base < 50; ++time_base) {
    run(1, 1);
    EXPECT_EQ(bank_.value[kSlot], (time_base + 8) / 16);
  }
}

// The last start is ten years on, where the clock times the rate needs more than 64 bits.
TEST_F(SoftBank, OverflowsOnTheLastInstructionOfItsHeadroom) {
  for (const uint32_t event : {VPMU_EVENT_INSTRUCTIONS, VPMU_EVENT_CYCLES, VPMU_EVENT_TIME_BASE}) {
    for (const uint32_t rate : {16'600'000U, 512'000'000U, UINT32_MAX}) {
      for (const uint64_t start : {0ULL, 999'999'999ULL, 315'000'000'123'456'789ULL}) {
        for (const uint32_t left : {1U, 1001U, kRange}) {
          hz = rate;
          now = start;
          program(event, left, 8);
          expect_overflow_at_the_end_of_the_headroom(8);
        }
      }
    }
  }
}

TEST_F(SoftBank, StopsAtTheEarlierOfItsTimerAndTheDeadline) {
  now = 1000;
  program(VPMU_EVENT_INSTRUCTIONS, kRange);
  EXPECT_EQ(vpmu_soft_bank_headroom(&bank_, 1081, 8), 11);
  bank_.timer = 1040;
  EXPECT_EQ(vpmu_soft_bank_headroom(&bank_, 1081, 8), 5);
  EXPECT_EQ(vpmu_soft_bank_headroom(&bank_, 999, 8), 1);
}

}  // namespace
