// SPDX-License-Identifier: MIT
// The operator's access to a guest's counters.
#include <gtest/gtest.h>

#include "fake_host.h"

namespace fake {
namespace {

class Control : public testing::Test {
 protected:
  Control() { guest_.start(1, kInstructions, 5); }

  vpmu_status control(unsigned actions, uint32_t mask = 0) {
    mask_ = mask;
    cpu_.switch_to(nullptr);
    const vpmu_status status = vpmu_vcpu_control(guest_.state(), actions, &mask_, values_.data());
    cpu_.switch_to(&guest_);
    return status;
  }

  Cpu cpu_;
  Guest guest_{cpu_, 2};
  uint32_t mask_ = 0;
  std::array<uint64_t, VPMU_MAX_COUNTERS> values_{};
};

TEST_F(Control, BothSidesReadBackWhatWasWritten) {
  values_[kCycleCounter] = uint64_t{1} << 40;
  ASSERT_EQ(control(VPMU_CONTROL_WRITE | VPMU_CONTROL_READ, kCycleBit), VPMU_OK);
  EXPECT_EQ(mask_, kCycleBit | 3);
  EXPECT_EQ(values_[1], 5);
  EXPECT_EQ(guest_.read(kPmccntr), uint64_t{1} << 40);
}

TEST_F(Control, TheGuestCannotUndoAStop) {
  ASSERT_EQ(control(VPMU_CONTROL_STOP | VPMU_CONTROL_CLEAR), VPMU_OK);
  guest_.write(kPmcr, 0);
  guest_.write(kPmcr, kE);
  cpu_.run(Level::kUser, 10);
  EXPECT_TRUE(guest_.stats().stopped);
  ASSERT_EQ(control(VPMU_CONTROL_START), VPMU_OK);
  cpu_.run(Level::kUser, 100);
  EXPECT_EQ(guest_.read(pmevcntr(1)), 100);
}

TEST_F(Control, NamingAMissingCounterChangesNothing) {
  EXPECT_EQ(control(VPMU_CONTROL_STOP | VPMU_CONTROL_CLEAR | VPMU_CONTROL_WRITE, 6),
            VPMU_ERROR_NO_SUCH_COUNTER);
  cpu_.run(Level::kUser, 10);
  EXPECT_EQ(guest_.read(pmevcntr(1)), 15);
}

}  // namespace
}  // namespace fake
