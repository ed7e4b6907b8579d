// SPDX-License-Identifier: MIT
// Counts and overflows must survive a world switch and a snapshot.
#include <gtest/gtest.h>

#include <random>

#include "guest.h"

namespace fake {
namespace {

// The bank has only the two slots that each of them needs.
TEST(WorldSwitch, TwoVcpusStayExactAndApartInBothHalves) {
  for (const Part& part : {kUltra3, kNiagara2}) {
    Host host(2);
    SparcGuest guests[] = {{host, part}, {host, part}};
    guests[0].start(part.upper | part.lower | kTraceUser, pic(-5000, 0x7ffff000));
    guests[1].start(part.upper | part.lower | kTraceSupervisor, pic(7, -9000));
    std::mt19937 random(1);
    int64_t counted[2] = {};
    for (unsigned turn = 0; turn < 1000; ++turn) {
      const unsigned who = random() % 2;
      host.switch_to(&guests[who]);
      host.masked = random() % 2 != 0;
      for (const unsigned state : {kUser, kKernel, kHypervisor}) {
        const uint32_t length = random() % 100;
        host.run(state, length);
        counted[who] += state == (who == 0 ? kUser : kKernel) ? length : 0;
      }
    }
    EXPECT_EQ(guests[0].read(kPic), pic(counted[0] - 5000, counted[0] + 0x7ffff000));
    EXPECT_EQ(guests[1].read(kPic), pic(counted[1] + 7, counted[1] - 9000));
    EXPECT_EQ(guests[0].read(kPcr) & (part.upper_flag | part.lower_flag), part.upper_flag);
    EXPECT_EQ(guests[1].read(kPcr) & (part.upper_flag | part.lower_flag), part.lower_flag);
    EXPECT_EQ(guests[0].rises(), 1);
    EXPECT_EQ(guests[1].rises(), 1);
  }
}

void expect_one_overflow(SparcGuest& guest, const Part& part, bool upper, int64_t past) {
  const int64_t lower = &part == &kNiagara1 ? 0 : past + 1;
  EXPECT_EQ(guest.read(kPic), upper ? pic(past, lower) : pic(past + 1, past));
  EXPECT_EQ(guest.read(kPcr) & (part.upper_flag | part.lower_flag),
            upper ? part.upper_flag : part.lower_flag);
  EXPECT_TRUE(guest.post_interrupt());
  EXPECT_FALSE(guest.post_interrupt());
}

// Calls `check` for each half that can count, with its overflow served or still in the bank.
template <class Check>
void with_an_overflow_pending(Check check) {
  for (const auto& [part, upper] : {std::pair{&kUltra3, false},
                                    {&kUltra3, true},
                                    {&kNiagara1, true},
                                    {&kNiagara2, false},
                                    {&kNiagara2, true}}) {
    for (const bool served : {false, true}) {
      SCOPED_TRACE(testing::Message() << std::hex << part->version << " " << upper << served);
      Host host(2);
      SparcGuest guest(host, *part);
      guest.start(part->upper | part->lower | kTraceUser, upper ? pic(-1, 0) : pic(0, -1));
      host.masked = !served;
      host.run(kUser, 3);
      check(guest, *part, upper);
    }
  }
}

TEST(WorldSwitch, APendingOverflowGoesToItsOwnVcpu) {
  with_an_overflow_pending([](SparcGuest& guest, const Part& part, bool upper) {
    SparcGuest other(guest.host, part);
    EXPECT_EQ(other.read(kPcr) | other.read(kPic), 0);
    const uint64_t pcr = part.upper | part.lower | kTraceUser;
    other.start(pcr, 0);
    guest.host.masked = false;
    guest.host.run(kUser, 50);
    EXPECT_EQ(other.read(kPic) >> 32, 50);
    EXPECT_EQ(other.read(kPcr), pcr);
    EXPECT_EQ(other.rises(), 0);
    expect_one_overflow(guest, part, upper, 2);
  });
}

// Moves the state to a new vCPU, as a migration does.
void move(SparcGuest& from, SparcGuest& to) {
  from.host.switch_to(nullptr);
  ASSERT_EQ(restore(to.state(), save(from.state())), VPMU_OK);
  to.host.switch_to(&to);
}

TEST(Snapshot, CountsOnAndKeepsAnInterruptUntilItIsPosted) {
  with_an_overflow_pending([](SparcGuest& first, const Part& part, bool upper) {
    SparcGuest second(first.host, part);
    SparcGuest third(first.host, part);
    move(first, second);
    first.host.run(kUser, 500);
    first.host.run(kKernel, 77);
    expect_one_overflow(second, part, upper, 502);
    move(second, third);
    EXPECT_EQ(third.read(kPcr), second.read(kPcr));
    EXPECT_FALSE(third.post_interrupt());
  });
}

TEST(Snapshot, OfAnotherModelIsRefused) {
  Host host;
  SparcGuest niagara1(host, kNiagara1);
  SparcGuest niagara2(host, kNiagara2);
  EXPECT_EQ(restore(niagara2.state(), save(niagara1.state())), VPMU_ERROR_SNAPSHOT_OTHER_PMU);
}

// Put together from the format's description, so it also pins the byte order.
TEST(Snapshot, Version1IsRestored) {
  const Snapshot stored = from_hex(
      "76504d55010034007370617263000302000000000000000001000000000000002500f89700000000"
      "f0ffffffe8030000039a9c2a");
  Host host;
  SparcGuest guest(host, kNiagara2);
  ASSERT_EQ(restore(guest.state(), stored), VPMU_OK);
  EXPECT_EQ(save(guest.state()), stored);
  EXPECT_TRUE(guest.post_interrupt());
  host.run(kUser, 500);
  host.run(kKernel, 9);
  EXPECT_EQ(guest.read(kPic), pic(1500, -16));
  EXPECT_EQ(guest.read(kPcr), kNiagara2.upper_flag | kNiagara2.upper | kTraceUser | kPriv);
}

}  // namespace
}  // namespace fake
