// SPDX-License-Identifier: MIT
// Policies, and their event filters.
#include <gtest/gtest.h>

#include <set>

#include "fake_host.h"

namespace fake {
namespace {

vpmu_policy filtered(uint8_t filter, uint16_t event) {
  vpmu_policy policy = policy_of(2, 2);
  policy.filter = filter;
  policy.nr_events = 1;
  policy.events[0] = event;
  return policy;
}

TEST(Policy, EachFaultIsNamed) {
  const Cpu cpu;
  const auto check = [&](const vpmu_policy& policy) {
    return vpmu_arm_check_policy(&cpu.host(), &policy);
  };
  EXPECT_EQ(check(policy_of(0, 0)), VPMU_OK);
  EXPECT_EQ(check(policy_of(31, 6)), VPMU_OK);
  EXPECT_EQ(check(policy_of(32, 6)), VPMU_ERROR_TOO_MANY_COUNTERS);
  EXPECT_EQ(check(policy_of(7, 7)), VPMU_ERROR_TOO_MANY_COUNTERS);
  EXPECT_EQ(check(policy_of(2, 3)), VPMU_ERROR_BAD_SHARE);
  EXPECT_EQ(check(policy_of(2, 0)), VPMU_ERROR_BAD_SHARE);
  EXPECT_EQ(check(filtered(2, 1)), VPMU_ERROR_BAD_FILTER);
  EXPECT_EQ(check(filtered(VPMU_FILTER_DENY, 0x400)), VPMU_ERROR_BAD_FILTER);
  vpmu_policy policy = policy_of(1, 1);
  policy.nr_events = VPMU_MAX_FILTER_EVENTS + 1;
  EXPECT_EQ(check(policy), VPMU_ERROR_BAD_FILTER);
  policy = policy_of(1, 1);
  policy.max_irq_rate = VPMU_MAX_IRQ_RATE + 1;
  EXPECT_EQ(check(policy), VPMU_ERROR_BAD_RATE);
}

TEST(Policy, TheNumberOfCountersCannotChange) {
  Cpu cpu;
  Guest guest(cpu, 2);
  EXPECT_EQ(guest.set_policy(policy_of(3, 3)), VPMU_ERROR_COUNT_IS_FIXED);
  EXPECT_EQ(guest.read(kPmcr) >> 11 & 31, 2);
}

TEST(Filter, DenyingStopsACountAtOnceAndAllowingResumesIt) {
  Cpu cpu;
  Guest guest(cpu, 2);
  guest.start(0, kInstructions);
  guest.start(1, kCacheRefills);
  cpu.run(Level::kUser, 1);
  ASSERT_EQ(guest.set_policy(filtered(VPMU_FILTER_DENY, kInstructions)), VPMU_OK);
  EXPECT_EQ(guest.read(kPmceid0) & 1U << kInstructions, 0);
  cpu.run(Level::kUser, 10);
  ASSERT_EQ(guest.set_policy(policy_of(2, 2)), VPMU_OK);
  cpu.run(Level::kUser, 100);
  EXPECT_EQ(guest.read(pmevcntr(0)), 101);
  EXPECT_EQ(guest.read(pmevcntr(1)), 111);
}

TEST(Filter, AnAllowListCoversTheCycleCounterAndSoftwareEvents) {
  Cpu cpu;
  Guest guest(cpu, filtered(VPMU_FILTER_ALLOW, kInstructions));
  guest.start(0, kInstructions);
  guest.start(1, kSoftwareIncrement);
  guest.start(kCycleCounter, 0);
  cpu.run(Level::kUser, 10);
  guest.write(kPmswinc, 2);
  EXPECT_EQ(guest.read(pmevcntr(0)), 10);
  EXPECT_EQ(guest.read(pmevcntr(1)), 0);
  EXPECT_EQ(guest.read(kPmccntr), 0);
  EXPECT_EQ(guest.read(kPmceid0), 1U << kInstructions | 1U << kChain);
  EXPECT_EQ(guest.read(kPmceid1), 0);
}

TEST(Filter, BitsThatTheHardwareIgnoresDoNotDisguiseADeniedEvent) {
  Cpu cpu;
  Guest guest(cpu, filtered(VPMU_FILTER_DENY, kInstructions));
  guest.start(0, 0x400 | kInstructions);
  EXPECT_EQ(cpu.pmu().enabled(), 0);
}

TEST(Status, EachHasATextOfItsOwn) {
  std::set<std::string> texts{vpmu_status_text(vpmu_status(VPMU_ERROR_BAD_DURATION + 1))};
  for (unsigned status = VPMU_OK; status <= VPMU_ERROR_BAD_DURATION; ++status) {
    EXPECT_TRUE(texts.insert(vpmu_status_text(vpmu_status(status))).second) << status;
  }
}

}  // namespace
}  // namespace fake
