// SPDX-License-Identifier: MIT
// An alert must survive a world switch and a snapshot, wherever its event falls.
#include <gtest/gtest.h>

#include "guest.h"

namespace fake {
namespace {

void arm_for_one_event(PpcGuest& guest) {
  guest.write(kMmcr1, kPmc1CountsInstructions);
  guest.write(kPmc1, 0x7fffffff);
  guest.write(kMmcr0, 0x06008000);
}

void expect_one_alert(PpcGuest& guest) {
  EXPECT_EQ(guest.read(kPmc1), 0x80000000);
  EXPECT_EQ(guest.read(kMmcr0), 0x82008080);
  EXPECT_TRUE(guest.line());
  guest.take_interrupt();
  guest.write(kPmc1, 0);
  guest.write(kMmcr0, 0x06008000);
  EXPECT_FALSE(guest.line());
  EXPECT_EQ(guest.rises(), 1);
}

enum class When { kServedBefore, kUnservedBefore, kServedAfter, kUnservedAfter };

TEST(WorldSwitch, KeepsAnAlert) {
  for (const Part& part : {kPower8, kPower9}) {
    for (const When when :
         {When::kServedBefore, When::kUnservedBefore, When::kServedAfter, When::kUnservedAfter}) {
      SCOPED_TRACE(static_cast<int>(when));
      Host host;
      PpcGuest guest(host, part);
      PpcGuest other(host, part);
      other.write(kMmcr0, 0);
      arm_for_one_event(guest);
      host.masked = when == When::kUnservedBefore || when == When::kUnservedAfter;
      host.run(kKernel, when <= When::kUnservedBefore ? 1 : 0);
      host.switch_to(&other);
      host.run(kKernel, 7);
      host.switch_to(&guest);
      host.run(kKernel, when >= When::kServedAfter ? 1 : 0);
      expect_one_alert(guest);
      EXPECT_EQ(other.read(kPmc1 + 4), 7);
      EXPECT_EQ(other.rises(), 0);
    }
  }
}

TEST(WorldSwitch, AnAlertFoundOnTheWayOutHasItsOwnGuestsAddress) {
  Host host;
  PpcGuest guest(host, kPower9);
  PpcGuest other(host, kPower9);
  arm_for_one_event(guest);
  host.masked = true;
  host.run(kUser, 1);
  const uint64_t stopped_at = host.pc;
  host.switch_to(&other);
  host.run(kKernel, 5);
  EXPECT_EQ(guest.read(kSiar), stopped_at);
  EXPECT_EQ(guest.read(kSier), 0x2400000);
}

// The operator's write is no instruction of the guest's, and the last to run was someone else.
TEST(WorldSwitch, AnAlertRaisedOnTheWayInShowsNoOtherGuestsAddress) {
  Host host;
  PpcGuest guest(host, kPower9);
  guest.write(kMmcr0, kPMAE | kPMC1CE);
  host.switch_to(nullptr);
  uint32_t mask = 1;
  uint64_t values[VPMU_MAX_COUNTERS] = {0x80000000};
  ASSERT_EQ(vpmu_vcpu_control(guest.state(), VPMU_CONTROL_WRITE, &mask, values), VPMU_OK);
  EXPECT_EQ(guest.read(kSiar), 0);
}

// Moves the state to a new vCPU, as a migration does.
void move(PpcGuest& from, PpcGuest& to) {
  from.host.switch_to(nullptr);
  ASSERT_EQ(restore(to.state(), save(from.state())), VPMU_OK);
  to.host.switch_to(&to);
}

TEST(Snapshot, HasTheCountThatWasNeverReadAndCountsOnWithoutAWrite) {
  Host host;
  PpcGuest before(host, kPower9);
  PpcGuest after(host, kPower9);
  before.write(kMmcr0, kFCS);
  host.run(kUser, 1000);
  move(before, after);
  host.run(kUser, 500);
  host.run(kKernel, 77);
  EXPECT_EQ(after.read(kPmc1 + 4), 1500);
}

TEST(Snapshot, KeepsAnAlertOfPower) {
  Host host;
  PpcGuest before(host, kPower8);
  PpcGuest after(host, kPower8);
  arm_for_one_event(before);
  host.masked = true;
  host.run(kKernel, 1);
  move(before, after);
  expect_one_alert(after);
}

// No register of a G4 shows that its interrupt is pending.
TEST(Snapshot, KeepsAnInterruptOnlyUntilItIsTaken) {
  Host host;
  PpcGuest first(host, k7450);
  PpcGuest second(host, k7450);
  PpcGuest third(host, k7450);
  first.write(953, 0x80000000);
  first.write(952, kPMAE | kPMC1CE);
  move(first, second);
  EXPECT_TRUE(second.line());
  second.take_interrupt();
  move(second, third);
  EXPECT_FALSE(third.line());
}

TEST(Snapshot, HoldsEveryRegisterOfEveryModel) {
  for (const Part& part : {k750, k7400, k7450, k970, kPower8, kPower9, kE500v1, kE500mc}) {
    Host host;
    PpcGuest before(host, part);
    PpcGuest after(host, part);
    std::vector<unsigned> numbers;
    for (unsigned number = 0; number < 1024; ++number) {
      if ((number & 16) != 0 &&
          before.try_write(number, false, 0x9e3779b97f4a7c15 * (number + 1)) == 0) {
        numbers.push_back(number);
      }
    }
    ASSERT_GT(numbers.size(), part.counters);
    move(before, after);
    for (const unsigned number : numbers) {
      EXPECT_EQ(after.read(number), before.read(number)) << part.pvr << " " << number;
    }
  }
}

TEST(Snapshot, OfAnotherModelIsRefused) {
  Host host;
  PpcGuest power8(host, kPower8);
  PpcGuest power9(host, kPower9);
  EXPECT_EQ(restore(power9.state(), save(power8.state())), VPMU_ERROR_SNAPSHOT_OTHER_PMU);
}

// Put together from the format's description, so it also pins the byte order.
TEST(Snapshot, Version1IsRestored) {
  const Snapshot stored = from_hex(
      "76504d550100d4007070630000000606000000000000000000000000000000001000004000000000"
      "00000002000000000000000000000000002000000000000078563412000000c00000000000000000"
      "00000000000000000000000000000000000000000000000000000000000000000000000000000000"
      "00000000000000000000000000000000000000000000000000000000000000000000000000000000"
      "e8030000000000000000000000000000000000000000000000000000000000000000000000000000"
      "f0ffffff000000008e867044");
  Host host;
  PpcGuest guest(host, kPower9);
  ASSERT_EQ(restore(guest.state(), stored), VPMU_OK);
  EXPECT_EQ(save(guest.state()), stored);
  EXPECT_EQ(guest.read(kSiar), 0xc000000012345678);
  EXPECT_EQ(guest.read(kMmcra), 0x2000);
  host.run(kUser, 500);
  host.run(kKernel, 9);
  EXPECT_EQ(guest.read(kPmc1), 1500);
  EXPECT_EQ(guest.read(kPmc1 + 5), 0xfffffff0);
}

}  // namespace
}  // namespace fake
