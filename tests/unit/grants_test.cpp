// SPDX-License-Identifier: MIT
// Which grants an Arm host serves, and what they leave open.
#include <gtest/gtest.h>
#include <vpmu/arm-control.h>

#include "fake_host.h"

namespace fake {
namespace {

class ArmGrants : public testing::Test {
 protected:
  vpmu_status make(uint8_t counters, uint8_t physical, bool direct = false,
                   const vpmu_filter* filter = nullptr) {
    const vpmu_policy policy{counters, physical, 0, 0, 0, {}};
    return vpmu_arm_make_grant(&service_, &policy, filter, VPMU_EVENTS_ALL, direct, &grant_);
  }

  bool is_open(unsigned event) const {
    return (guest_.open.words[event / 32] >> event % 32) % 2 != 0;
  }

  Cpu cpu_{Part{.version = kV3p5, .counters = 6}};
  vpmu_arm_service service_{&cpu_.host(), true, true};
  vpmu_grant grant_{};
  vpmu_arm_guest guest_{};
};

TEST_F(ArmGrants, NeedThePortForExtraCountersAndForDirectMode) {
  EXPECT_EQ(make(7, 7), VPMU_ERROR_TOO_MANY_COUNTERS);
  EXPECT_EQ(make(7, 3), VPMU_OK);
  EXPECT_FALSE(grant_.direct);
  EXPECT_EQ(make(6, 3, true), VPMU_ERROR_DIRECT_SHARE);
  EXPECT_EQ(make(6, 6, true), VPMU_OK);
  EXPECT_TRUE(grant_.direct);

  service_.extra_counters = service_.direct = false;
  EXPECT_EQ(make(7, 3), VPMU_ERROR_NO_SUCH_COUNTER);
  EXPECT_EQ(make(6, 6, true), VPMU_ERROR_NO_DIRECT_MODE);
  EXPECT_EQ(make(6, 3), VPMU_OK);
}

TEST_F(ArmGrants, NameOnlyEventsThatTheCpuCanSelect) {
  const Cpu older(Part{.version = kV3, .counters = 6});
  service_.host = &older.host();
  vpmu_filter filter{};
  filter.listed.words[0x3ff / 32] = 1;
  EXPECT_EQ(make(6, 6, false, &filter), VPMU_OK);
  filter.listed.words[0x400 / 32] = 1;
  EXPECT_EQ(make(6, 6, false, &filter), VPMU_ERROR_BAD_FILTER);
}

TEST_F(ArmGrants, AChangeKeepsTheCountersAndDoesNotRotateADirectGuest) {
  ASSERT_EQ(make(4, 4, true), VPMU_OK);
  vpmu_arm_guest_init(&guest_, &cpu_.host(), &grant_);
  ASSERT_EQ(make(5, 5), VPMU_OK);
  EXPECT_EQ(vpmu_arm_guest_check(&guest_, &cpu_.host(), &grant_, false), VPMU_ERROR_BUSY);
  ASSERT_EQ(make(4, 2), VPMU_OK);
  EXPECT_EQ(vpmu_arm_guest_check(&guest_, &cpu_.host(), &grant_, true), VPMU_ERROR_BUSY);
  EXPECT_EQ(vpmu_arm_guest_check(&guest_, &cpu_.host(), &grant_, false), VPMU_OK);
}

TEST_F(ArmGrants, WhatIsOpenFollowsEachChangeButWhatWasHiddenAtBootStays) {
  vpmu_filter filter{VPMU_FILTER_DENY, VPMU_EVENTS_ALL, {}};
  filter.listed.words[0] = 1U << kInstructions;
  filter.listed.words[0x4020 / 32] = 2;
  ASSERT_EQ(make(4, 4, false, &filter), VPMU_OK);
  vpmu_arm_guest_init(&guest_, &cpu_.host(), &grant_);
  EXPECT_FALSE(is_open(kInstructions));

  ASSERT_EQ(make(4, 4), VPMU_OK);
  vpmu_arm_guest_change(&guest_, &cpu_.host(), &grant_);
  EXPECT_TRUE(is_open(kInstructions));
  vpmu_arm_guest_change(&guest_, &cpu_.host(), nullptr);
  EXPECT_FALSE(is_open(kCycles));
  EXPECT_EQ(guest_.hidden_at_boot[0], 1U << kInstructions);
  EXPECT_EQ(guest_.hidden_at_boot[3], 2);
}

}  // namespace
}  // namespace fake
