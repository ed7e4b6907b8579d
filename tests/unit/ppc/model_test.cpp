// SPDX-License-Identifier: MIT
// What can't be seen from inside a guest. guest/baremetal/ppc checks the registers themselves.
#include <gtest/gtest.h>

#include <random>

#include "guest.h"

namespace fake {
namespace {

TEST(Model, IsChosenByPvr) {
  const std::pair<uint32_t, std::string> parts[] = {
      {0x70020102, "MPC750"}, {0x800c1104, "MPC7400"}, {0x80040201, "MPC7450"},
      {0x003c0301, "PPC970"}, {0x004b0201, "POWER8"},  {0x004e1202, "POWER9"},
      {0x80210022, "e500v2"}, {0x80240020, "e500mc"}};
  for (const auto& [pvr, name] : parts) {
    ASSERT_NE(vpmu_ppc_find_model(pvr), nullptr) << name;
    EXPECT_EQ(vpmu_ppc_find_model(pvr)->name, name);
  }
}

TEST(Model, RefusesAnUnknownCpuAndAnotherNumberOfCounters) {
  Host host;
  Guest four(host, policy_of(4, 4));
  constexpr uint32_t kPower10 = 0x00800200;
  EXPECT_EQ(vpmu_ppc_vcpu_init(four.state(), &host.bank, kPower10, &four.policy()),
            VPMU_ERROR_UNKNOWN_CPU);
  EXPECT_EQ(vpmu_ppc_vcpu_init(four.state(), &host.bank, kPower9.pvr, &four.policy()),
            VPMU_ERROR_COUNT_IS_FIXED);
  Guest eight(host, policy_of(8, 8));
  EXPECT_EQ(vpmu_ppc_vcpu_init(eight.state(), &host.bank, kPower9.pvr, &eight.policy()),
            VPMU_ERROR_TOO_MANY_COUNTERS);
}

TEST(Model, AnEventThatIsNotMeasuredHoldsNoSlotAndIsNamed) {
  Host host;
  PpcGuest guest(host, kPower9);
  guest.write(kMmcr1, 0x0c000000'001e0000);  // Another unit's event, with the selector of cycles.
  guest.write(kMmcr0, kFC56);
  host.run(kKernel, 10);
  EXPECT_EQ(host.running, 0);
  EXPECT_EQ(guest.read(kPmc1 + 1), 0);
  EXPECT_EQ(guest.stats(1).event, VPMU_EVENT_UNSUPPORTED | 0xc1e);
  EXPECT_EQ(guest.stats(0).event, VPMU_EVENT_NONE);
}

// MMCR1 as Linux sets it for the raw events 0x431 on PMC3, and 0x920 on PMC1.
TEST(Model, The970NamesABusEventByItsUnitAndLane) {
  Host host;
  PpcGuest guest(host, k970);
  guest.write(kMmcr1, uint64_t{2} << 62 | uint64_t{0x19} << 27);
  EXPECT_EQ(guest.stats(2).event, VPMU_EVENT_UNSUPPORTED | 0x431);
  guest.write(kMmcr0, 0x18 << 8);
  guest.write(kMmcr1, uint64_t{1} << 54 | uint64_t{3} << 46);
  EXPECT_EQ(guest.stats(0).event, VPMU_EVENT_UNSUPPORTED | 0x920);
}

// TBSEL 1 is bit 8 on the 970 and bit 12 on POWER.
TEST(Model, PowerNumbersTheTimeBaseBitsFromTheOtherEnd) {
  Host host;
  PpcGuest g5(host, k970);
  g5.write(kMmcr1, 0x05 << 2);
  g5.write(kMmcr0, 1 << 23);
  host.run(kUser, 1 << 14);
  EXPECT_EQ(g5.read(kPmc1 + 7), 32);

  PpcGuest power(host, kPower9);
  power.write(kMmcr1, 0xf8 << 8);
  power.write(kMmcr0, 1 << 23);
  host.run(kUser, 1 << 14);
  EXPECT_EQ(power.read(kPmc1 + 2), 2);
}

// No rate limit applies to the host's own interrupts.
TEST(Model, TheTimeBaseEventInterruptsTheHostOnlyWhileItCanHaveAnEffect) {
  constexpr uint64_t kTBEE = 0x00400000;
  constexpr unsigned kPmgc0 = 400;
  constexpr uint64_t kPmieAndTbee = 0x40000100;
  Host host;
  unsigned interrupts = 0;
  host.serve_host = [&interrupts](unsigned) { ++interrupts; };
  PpcGuest g5(host, k970);
  g5.write(kMmcr0, kTBEE);
  host.run(kUser, 1000);
  EXPECT_EQ(interrupts, 0);
  g5.write(kMmcr0, kTBEE | kPMAE | kFCECE);
  host.run(kUser, 1000);
  EXPECT_EQ(interrupts, 1);
  EXPECT_TRUE(g5.line());

  PpcGuest e500(host, kE500mc);
  e500.write(kPmgc0, kPmieAndTbee);
  host.run(kUser, 1000);
  EXPECT_EQ(interrupts, 2);
  e500.take_interrupt();
  host.run(kUser, 1000);
  EXPECT_EQ(interrupts, 3);
  EXPECT_TRUE(e500.line());
  e500.write(kPmgc0, kPmieAndTbee & ~0x100);
  EXPECT_FALSE(e500.line());
}

TEST(Model, FcpcInvertsTheFreezeInUserMode) {
  constexpr uint64_t kFCP = 0x20000000;
  constexpr uint64_t kFCPC = 0x1000;
  Host host;
  PpcGuest guest(host, kPower8);
  guest.write(kMmcr0, kFCPC);
  host.run(kUser, 10);
  guest.write(kMmcr0, kFCPC | kFCP);
  host.run(kUser, 3);
  EXPECT_EQ(guest.read(kPmc1 + 4), 3);
}

TEST(Model, The970sMmcraFreezesEitherHalfOfItsCounters) {
  Host host;
  PpcGuest guest(host, k970);
  guest.write(kMmcr1, 0x09 << 22 | 0x09 << 17);
  guest.write(kMmcra, 0x40000000);
  host.run(kUser, 10);
  guest.write(kMmcra, 0x20000000);
  host.run(kUser, 3);
  EXPECT_EQ(guest.read(kPmc1 + 3), 3);
  EXPECT_EQ(guest.read(kPmc1 + 4), 10);
}

TEST(Model, ADeniedEventStopsCountingAndKeepsItsValue) {
  Host host;
  PpcGuest guest(host, kPower8);
  guest.write(kMmcr0, 0);
  host.run(kUser, 10);
  vpmu_policy policy = guest.policy();
  policy.events[policy.nr_events++] = VPMU_EVENT_CYCLES;
  ASSERT_EQ(guest.set_policy(policy), VPMU_OK);
  host.run(kUser, 10);
  EXPECT_EQ(guest.read(kPmc1 + 4), 20);
  EXPECT_EQ(guest.read(kPmc1 + 5), 10 * Host::kCyclesEach);
  EXPECT_TRUE(guest.stats(5).denied);
  EXPECT_FALSE(guest.stats(4).denied);
}

TEST(Model, ACounterWrapsAt32BitsAndIsNegativeOnlyInItsUpperHalf) {
  Host host;
  PpcGuest guest(host, kPower9);
  guest.write(kMmcr1, kPmc1CountsInstructions);
  guest.write(kMmcr0, kFC56);
  for (unsigned step = 0; step < 5; ++step) {
    host.leap(kUser, 1U << 30);
  }
  guest.write(kMmcr0, kFC56 | kPMAE | kPMC1CE);
  EXPECT_EQ(guest.read(kPmc1), 1U << 30);
  EXPECT_FALSE(guest.line());
  host.leap(kUser, 1U << 30);
  EXPECT_TRUE(guest.line());
}

TEST(Model, ANegativeValueFromTheOperatorInterruptsAtTheNextLoad) {
  Host host;
  PpcGuest guest(host, kPower9);
  guest.write(kMmcr0, kPMAE | kPMC1CE);
  host.switch_to(nullptr);
  uint32_t mask = 1;
  uint64_t values[VPMU_MAX_COUNTERS] = {0x1'80000000};
  ASSERT_EQ(vpmu_vcpu_control(guest.state(), VPMU_CONTROL_WRITE, &mask, values), VPMU_OK);
  host.switch_to(&guest);
  EXPECT_TRUE(guest.line());
  EXPECT_EQ(guest.read(kPmc1), 0x80000000);
}

// The fake bank throws at a slot or an event that it lacks.
void act_at_random(PpcGuest& guest, const vpmu_ppc_model& model, std::mt19937_64& random) {
  const unsigned number = random() % 1024;
  const bool user = random() % 4 == 0;
  uint64_t value = random();
  value &= random() % 2 == 0 ? random() : ~uint64_t{0};
  const unsigned refusal = random() % 4 == 0 ? guest.try_read(number, user, value)
                                             : guest.try_write(number, user, value);
  ASSERT_EQ(refusal != VPMU_PPC_NOT_PMU, vpmu_ppc_has_register(&model, number));
  guest.host.run(random() % 2, random() % 2);
}

TEST(Model, AHostileGuestLeavesItsNeighbourExact) {
  for (const Part& part : {k750, k7400, k7450, k970, kPower8, kPower9, kE500v1, kE500mc}) {
    Host host(part.counters + 1);
    PpcGuest hostile(host, part);
    PpcGuest neighbour(host, k750);
    neighbour.write(952, 2 << 6);
    std::mt19937_64 random(part.pvr);
    constexpr unsigned kTurns = 500;
    for (unsigned turn = 0; turn < kTurns; ++turn) {
      for (unsigned step = 0; step < 100; ++step) {
        act_at_random(hostile, *vpmu_ppc_find_model(part.pvr), random);
      }
      host.switch_to(&neighbour);
      host.run(kUser, 3);
    }
    EXPECT_EQ(neighbour.read(953), 3 * kTurns);
    EXPECT_EQ(neighbour.rises(), 0);
    EXPECT_NE(hostile.rises(), 0);
  }
}

TEST(Model, The970sAlertDoesNotComeBackWithPmao) {
  Host host;
  PpcGuest guest(host, k970);
  guest.write(kPmc1, 0x80000000);
  guest.write(kMmcr0, kPMAE | kPMC1CE);
  EXPECT_TRUE(guest.line());
  guest.write(kMmcr0, 0);
  guest.write(kMmcr0, kPMAO);
  EXPECT_FALSE(guest.line());
}

// The counter stays negative, so the freeze can't wait for whatever next calls the library.
TEST(Model, ACounterThatReleasesTheTriggerFreezesAtOnce) {
  constexpr uint64_t kTrigger = 0x2000;
  Host host;
  PpcGuest guest(host, kPower9);
  guest.write(kMmcr1, kPmc1CountsInstructions);
  guest.write(kPmc1, 0x7ffffffd);
  guest.write(kMmcr0, kTrigger | kFCECE | kPMC1CE);
  host.run(kUser, 10);
  EXPECT_EQ(guest.read(kPmc1), 0x80000000);
  EXPECT_EQ(guest.read(kPmc1 + 4), 0);
  EXPECT_EQ(guest.read(kMmcr0), kFC | kFCECE | kPMC1CE);
}

}  // namespace
}  // namespace fake
