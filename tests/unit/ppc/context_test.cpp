// SPDX-License-Identifier: MIT
// The assertions in the calls of PowerPC and of the portable bank. ../context_test.cpp has the
// rest.
#include <gtest/gtest.h>

#include "guest.h"

namespace fake {
namespace {

TEST(PpcContext, ATrapTakesALoadedVcpuOnItsOwnCpu) {
  Host host;
  PpcGuest guest(host, kPower9);
  uint64_t value = 0;
  const auto read = [&] { return vpmu_ppc_read(guest.state(), kMmcr0, false, &value); };
  const auto write = [&] { return vpmu_ppc_write(guest.state(), kMmcr0, false, 0); };
  const auto take = [&] { return vpmu_ppc_interrupt_taken(guest.state()); };
  EXPECT_EQ(misuse_in(read), "vpmu_ppc_read: the vCPU is not loaded");
  EXPECT_EQ(misuse_in(write), "vpmu_ppc_write: the vCPU is not loaded");

  host.switch_to(&guest);
  const Host other;
  EXPECT_EQ(misuse_in(take),
            "vpmu_ppc_interrupt_taken: the vpmu_cpu, or the loaded vCPU, belongs to another CPU");
}

TEST(PpcContext, TheTimeBaseEventFindsNoSlotInABankWithoutASpare) {
  constexpr uint64_t kTBEE = 0x00400000;
  constexpr uint64_t kAllCountInstructions = 0x02020202;
  const auto use_everything = [](unsigned slots) {
    Host host(slots);
    PpcGuest guest(host, kPower9);
    guest.write(kMmcr1, kAllCountInstructions);
    guest.write(kMmcr0, kPMAE | kTBEE);
  };
  EXPECT_EQ(misuse_in([&] { use_everything(7); }), "");
  EXPECT_EQ(misuse_in([&] { use_everything(6); }),
            "vpmu_ppc_write: a counter found no slot: the CPU has fewer than the guest needs");
}

TEST(PpcContext, ABankHasOneTo32Slots) {
  for (const unsigned slots : {0, 33}) {
    EXPECT_EQ(misuse_in([&] { Host{slots}; }),
              "vpmu_bank_cpu_start: the bank does not have 1 to 32 slots");
  }
}

TEST(PpcContext, AnAlarmsEventIsOneOfTheBanks) {
  Host host;
  EXPECT_EQ(misuse_in([&] { vpmu_alarm_start(host.cpu(), VPMU_EVENT_TIME_BASE, VPMU_MODES, 1); }),
            "vpmu_alarm_start: the event does not pass vpmu_*_check_event");
}

}  // namespace
}  // namespace fake
