// SPDX-License-Identifier: MIT
// The host's own measurements on the portable bank.
#include <gtest/gtest.h>

#include "guest.h"

namespace fake {
namespace {

constexpr uint32_t kUserMode = 1U << VPMU_MODE_USER;

TEST(Measure, RefusesWhatTheBankCannotCount) {
  EXPECT_EQ(vpmu_bank_check_event(VPMU_EVENT_CYCLES, VPMU_MODES), VPMU_OK);
  EXPECT_EQ(vpmu_bank_check_event(VPMU_EVENT_TIME_BASE, kUserMode), VPMU_ERROR_NO_SUCH_EVENT);
  EXPECT_EQ(vpmu_bank_check_event(VPMU_EVENT_CYCLES, 1U << VPMU_MODE_HYPERVISOR),
            VPMU_ERROR_BAD_MODES);
  const vpmu_sampling no_period{0, 0, VPMU_EVENT_CYCLES, kUserMode, false, 0};
  EXPECT_EQ(vpmu_bank_check_sampling(&no_period), VPMU_ERROR_BAD_PERIOD);
}

TEST(Measure, AnAlarmCountsItsModeOverAllVcpusAndLeavesThemExact) {
  Host host;
  PpcGuest first(host, kPower9);
  PpcGuest second(host, kPower9);
  first.write(kMmcr0, 0);
  unsigned alarms = 0;
  host.serve_host = [&](unsigned work) { alarms += (work & VPMU_INTERRUPT_ALARM) != 0 ? 1 : 0; };
  vpmu_alarm_start(host.cpu(), VPMU_EVENT_INSTRUCTIONS, kUserMode, 100);
  host.run(kUser, 60);
  host.run(kKernel, 500);
  host.switch_to(&second);
  host.run(kUser | VPMU_STATE_MARKED, 39);
  EXPECT_EQ(alarms, 0);
  host.run(kUser, 1);
  EXPECT_EQ(alarms, 1);
  uint64_t counted = 0;
  EXPECT_TRUE(vpmu_alarm_stop(host.cpu(), &counted));
  EXPECT_EQ(counted, 100);
  EXPECT_EQ(first.read(kPmc1 + 4), 560);
}

}  // namespace
}  // namespace fake
