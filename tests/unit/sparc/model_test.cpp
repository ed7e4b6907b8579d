// SPDX-License-Identifier: MIT
#include <gtest/gtest.h>

#include "guest.h"

namespace fake {
namespace {

constexpr Part kParts[] = {kUltra3, kNiagara1, kNiagara2};

// Long enough that the default rate limit delays nothing.
constexpr uint32_t kPause = 20'000;

TEST(Model, IsChosenByMakerAndImplementation) {
  EXPECT_STREQ(vpmu_sparc_find_model(kUltra3.version)->name, "UltraSPARC-III");
  EXPECT_STREQ(vpmu_sparc_find_model(0x003e001541000507)->name, "UltraSPARC-III");
  EXPECT_EQ(vpmu_sparc_find_model(kNiagara1.version)->api_group, 0x200);
  EXPECT_EQ(vpmu_sparc_find_model(kNiagara2.version)->api_group, 0x202);

  Host host;
  Storage<vpmu_vcpu> vcpu(vpmu_vcpu_size(2));
  const vpmu_policy two = policy_of(2, 2);
  const vpmu_policy one = policy_of(1, 1);
  for (const uint64_t unknown : {0x0017001291000507, 0x0017001434000507}) {
    EXPECT_EQ(vpmu_sparc_vcpu_init(vcpu.get(), &host.bank, unknown, &two), VPMU_ERROR_UNKNOWN_CPU);
  }
  EXPECT_EQ(vpmu_sparc_vcpu_init(vcpu.get(), &host.bank, kUltra3.version, &one),
            VPMU_ERROR_COUNT_IS_FIXED);
}

TEST(Model, PcrKeepsOnlyItsOwnBitsUntilAReset) {
  for (const Part& part : kParts) {
    Host host;
    SparcGuest guest(host, part);
    guest.start(~uint64_t{0} >> 2, 0x0123456789abcdef);
    EXPECT_EQ(guest.read(kPcr), part.implemented);
    EXPECT_EQ(guest.read(kPic), 0x0123456789abcdef);
    host.switch_to(nullptr);
    vpmu_vcpu_reset(guest.state());
    EXPECT_EQ(guest.read(kPcr) | guest.read(kPic), 0);
    EXPECT_FALSE(guest.post_interrupt());
  }
}

TEST(Model, FiltersChooseUserAndSupervisorButNeverTheHypervisor) {
  for (const Part& part : kParts) {
    for (uint64_t modes = 0; modes < 16; modes += 2) {
      Host host;
      SparcGuest guest(host, part);
      guest.start(part.upper | modes, 0);
      host.run(kUser, 1);
      host.run(kKernel, 10);
      host.run(kHypervisor, 100);
      EXPECT_EQ(guest.read(kPic) >> 32,
                (modes & kTraceUser ? 1 : 0) + (modes & kTraceSupervisor ? 10 : 0));
      EXPECT_EQ(guest.read(kPcr) & kTraceHypervisor, 0);
    }
  }
}

TEST(Model, EachHalfCountsItsOwnEventAndNoneIsInvented) {
  constexpr unsigned kNone = VPMU_EVENT_UNSUPPORTED;
  const struct {
    Part part;
    uint64_t selectors;
    uint64_t counts;
    unsigned lower_event;
  } cases[] = {
      {kUltra3, 0 << 11 | 1 << 4, pic(20, 10), VPMU_EVENT_INSTRUCTIONS},
      {kUltra3, 1 << 11 | 0 << 4, pic(10, 20), VPMU_EVENT_CYCLES},
      {kUltra3, 0x1c << 11 | 0x14 << 4, pic(0, 0), kNone | 0x14},
      {kNiagara1, 0, pic(10, 0), kNone},
      {kNiagara1, 3 << 4, pic(10, 0), kNone | 3},
      {kNiagara2, 0x2ff << 19 | 0x220 << 6, pic(10, 0), kNone | 0x220},
      {kNiagara2, 0x201 << 19 | 0x2fd << 6, pic(0, 10), VPMU_EVENT_INSTRUCTIONS},
      {kNiagara2, 0x3ff << 19 | 0x2fe << 6, pic(0, 0), kNone | 0x2fe},
  };
  for (const auto& each : cases) {
    SCOPED_TRACE(&each - cases);
    Host host;
    SparcGuest guest(host, each.part);
    guest.start(each.selectors | kTraceUser, 0);
    host.run(kUser, 10);
    EXPECT_EQ(guest.read(kPic), each.counts);
    host.switch_to(nullptr);
    vpmu_counter_stats stats;
    ASSERT_EQ(vpmu_vcpu_get_counter_stats(guest.state(), 0, &stats), VPMU_OK);
    EXPECT_EQ(stats.event, each.lower_event);
  }
}

TEST(Model, ADeniedEventDoesNotCount) {
  Host host;
  vpmu_policy policy = policy_of(2, 2);
  policy.events[policy.nr_events++] = VPMU_EVENT_CYCLES;
  SparcGuest guest(host, kUltra3, policy);
  guest.start(kUltra3.upper | kTraceUser, 0);
  host.run(kUser, 10);
  EXPECT_EQ(guest.read(kPic), pic(10, 0));
}

TEST(Access, UserModeReachesOnlyPicAndOnlyWithoutPriv) {
  for (const Part& part : kParts) {
    for (const uint64_t priv : {uint64_t{0}, kPriv}) {
      Host host;
      SparcGuest guest(host, part);
      guest.start(priv, 5);
      const unsigned refusal = priv != 0 ? VPMU_SPARC_PRIVILEGED_ACTION : 0;
      uint64_t value = 99;
      EXPECT_EQ(guest.try_read(kPcr, true, value), VPMU_SPARC_PRIVILEGED_OPCODE);
      EXPECT_EQ(guest.try_write(kPcr, true, kTraceUser), VPMU_SPARC_PRIVILEGED_OPCODE);
      EXPECT_EQ(guest.try_read(18, false, value), VPMU_SPARC_NOT_PMU);
      EXPECT_EQ(guest.try_read(kPic, true, value), refusal);
      EXPECT_EQ(guest.try_write(kPic, true, 6), refusal);
      EXPECT_EQ(value, priv != 0 ? 99 : 5);
      EXPECT_EQ(guest.read(kPic), priv != 0 ? 5 : 6);
      EXPECT_EQ(guest.read(kPcr), priv);
    }
  }
}

TEST(Overflow, IsOutOfBit31AndCarriesNowhere) {
  for (const Part& part : {kUltra3, kNiagara2}) {
    Host host;
    SparcGuest guest(host, part);
    const uint64_t pcr = part.upper | part.lower | kTraceUser;
    guest.start(pcr, pic(0x7ffffffe, -3));
    host.run(kUser, 2);
    EXPECT_FALSE(guest.post_interrupt());
    host.run(kUser, 1);
    EXPECT_TRUE(guest.post_interrupt());
    EXPECT_EQ(guest.read(kPic), pic(0x80000001, 0));
    EXPECT_EQ(guest.read(kPcr), pcr | part.lower_flag);
    EXPECT_FALSE(guest.post_interrupt());
  }
}

// Linux's handler for Niagara-1 never writes PCR.
TEST(Overflow, InterruptsEachTimeThoughItsFlagStaysSet) {
  for (const Part& part : kParts) {
    Host host;
    SparcGuest guest(host, part);
    guest.start(part.upper | kTraceUser, 0);
    for (unsigned round = 0; round < 3; ++round) {
      guest.write(kPic, pic(-int64_t{kPause}, 0));
      host.leap(kUser, kPause);
      EXPECT_TRUE(guest.post_interrupt());
      EXPECT_EQ(guest.read(kPcr) & part.upper_flag, part.upper_flag);
    }
  }
}

TEST(Overflow, OnNiagara2NeedsTrapOnOverflowWhicheverComesLast) {
  Host host;
  SparcGuest guest(host, kNiagara2);
  const uint64_t pcr = (kNiagara2.upper & ~0x20) | 0x10 | kTraceUser;
  guest.start(pcr, pic(-1, 0));
  host.run(kUser, 1);
  EXPECT_FALSE(guest.post_interrupt());
  EXPECT_EQ(guest.read(kPcr), pcr | kNiagara2.upper_flag);
  for (const bool first : {true, false}) {
    guest.write(kPcr, pcr | kNiagara2.upper_flag | 0x20);
    EXPECT_EQ(guest.post_interrupt(), first);
  }
}

TEST(Overflow, Niagara2CanClearOneFlagAndHoldTheOther) {
  Host host;
  SparcGuest guest(host, kNiagara2);
  guest.write(kPcr, kNiagara2.upper_flag | kNiagara2.lower_flag);
  guest.write(kPcr, uint64_t{1} << 63);
  EXPECT_EQ(guest.read(kPcr), kNiagara2.upper_flag);
  guest.write(kPcr, uint64_t{1} << 62 | kNiagara2.lower_flag);
  EXPECT_EQ(guest.read(kPcr), 0);
}

TEST(Overflow, HeldBackByTheRateLimitOutlastsAFreeze) {
  for (const Part& part : kParts) {
    Host host;
    vpmu_policy policy = policy_of(2, 2);
    policy.max_irq_rate = 10;
    SparcGuest guest(host, part, policy);
    for (const bool first : {true, false}) {
      guest.start(part.upper | kTraceUser, pic(-1, 0));
      host.run(kUser, 1);
      EXPECT_EQ(guest.post_interrupt(), first);
    }
    guest.start(kPriv, 0);
    host.leap(kUser, 100'000'000);
    EXPECT_TRUE(guest.post_interrupt());
    EXPECT_EQ(guest.rises(), 2);
  }
}

TEST(Overflow, OfAHalfThatWaitsForItsTurnIsNotLostInAFreeze) {
  for (const bool upper : {false, true}) {
    Host host;
    SparcGuest guest(host, kNiagara2, policy_of(2, 1));
    guest.start(kNiagara2.upper | kNiagara2.lower | kTraceUser, 0);
    for (unsigned step = 0; step < 1005; ++step) {
      host.leap(kUser, 100'000);
    }
    guest.write(kPic, upper ? pic(-500, 0) : pic(0, -500));
    host.leap(kUser, 1000);
    guest.write(kPcr, kPriv);
    EXPECT_TRUE(guest.post_interrupt()) << upper;
    EXPECT_EQ(guest.read(kPcr), kPriv);
  }
}

}  // namespace
}  // namespace fake
