// SPDX-License-Identifier: MIT
#include <gtest/gtest.h>

#include <random>

#include "guest.h"

namespace fake {
namespace {

using Outs = std::array<uint64_t, 6>;

constexpr unsigned kFast = 0x80;
constexpr unsigned kCore = 0xff;
constexpr uint64_t kSetVersion = 0;
constexpr uint64_t kGetVersion = 3;

constexpr uint64_t kEok = 0;
constexpr uint64_t kEinval = 6;
constexpr uint64_t kEbadtrap = 7;
constexpr uint64_t kEnoaccess = 10;
constexpr uint64_t kEnotsupported = 13;

struct Interface {
  Part part;
  uint64_t group;
  uint64_t getperf;  // setperf is the next.
  uint64_t registers;
};

constexpr Interface kT1{kNiagara1, 0x200, 0x100, 10};
constexpr Interface kT2{kNiagara2, 0x202, 0x104, 9};

struct Domain {
  explicit Domain(const Interface& interface) : interface(interface), vcpu(host, interface.part) {}

  Outs call(unsigned trap, uint64_t function, uint64_t a, uint64_t b = 0, uint64_t c = 0) {
    Outs outs{a, b, c, 33, 44, function};
    EXPECT_EQ(vcpu.try_call(shared, trap, outs), 0);
    EXPECT_EQ(outs, (Outs{outs[0], outs[1], outs[2], 33, 44, function}));
    return outs;
  }

  uint64_t use_version(uint64_t major) {
    return call(kCore, kSetVersion, interface.group, major)[0];
  }

  void expect_version(uint64_t major) {
    EXPECT_EQ(call(kCore, kGetVersion, interface.group, 9, 9),
              (Outs{kEok, major, 0, 33, 44, kGetVersion}));
  }

  void expect_refused(uint64_t getperf, uint64_t number, uint64_t status) {
    EXPECT_EQ(call(kFast, getperf, number)[0], status) << number;
    EXPECT_EQ(call(kFast, getperf + 1, number, kTraceUser)[0], status) << number;
    EXPECT_EQ(vcpu.read(kPcr), 0);
  }

  Interface interface;
  Host host;
  SparcGuest vcpu;
  vpmu_sun4v_guest shared{.major = 0, .has_counters = true};
};

class Sun4v : public testing::TestWithParam<bool>, protected Domain {
 protected:
  Sun4v() : Domain(GetParam() ? kT2 : kT1), other(GetParam() ? kT1 : kT2) {}

  Interface other;
};
INSTANTIATE_TEST_SUITE_P(Niagara1And2, Sun4v, testing::Bool());

TEST_P(Sun4v, AMinorVersionIsNegotiatedDownAndMajor0Releases) {
  expect_version(0);
  EXPECT_EQ(call(kCore, kSetVersion, interface.group, 1, 5), (Outs{kEok, 0, 5, 33, 44, 0}));
  expect_version(1);
  EXPECT_EQ(use_version(0), kEok);
  expect_version(0);
}

TEST_P(Sun4v, AnotherMajorVersionIsNotSupportedAndChangesNothing) {
  for (const uint64_t before : {0, 1}) {
    ASSERT_EQ(use_version(before), kEok);
    for (const uint64_t major : {uint64_t{2}, uint64_t{0x101}, uint64_t{1} << 32, ~uint64_t{0}}) {
      EXPECT_EQ(use_version(major), kEnotsupported);
      expect_version(before);
    }
  }
}

TEST_P(Sun4v, TheOtherCpusGroupIsInvalidAndItsCallsAreBadTraps) {
  ASSERT_EQ(use_version(1), kEok);
  EXPECT_EQ(call(kCore, kSetVersion, other.group, 0)[0], kEinval);
  EXPECT_EQ(call(kCore, kGetVersion, other.group)[0], kEinval);
  expect_refused(other.getperf, 0, kEbadtrap);
  expect_version(1);
}

TEST_P(Sun4v, CallsAreBadTrapsBeforeRegistrationAndAfterRelease) {
  expect_refused(interface.getperf, 0, kEbadtrap);
  ASSERT_EQ(use_version(1), kEok);
  ASSERT_EQ(use_version(0), kEok);
  expect_refused(interface.getperf, 0, kEbadtrap);
}

TEST_P(Sun4v, TheChipsRegistersAreNoAccessAndOthersInvalid) {
  ASSERT_EQ(use_version(1), kEok);
  for (uint64_t number = GetParam() ? 1 : 0; number < interface.registers; ++number) {
    expect_refused(interface.getperf, number, kEnoaccess);
  }
  for (const uint64_t number : {interface.registers, uint64_t{1} << 32, ~uint64_t{0}}) {
    expect_refused(interface.getperf, number, kEinval);
  }
}

TEST_P(Sun4v, AGuestWithoutCountersHasNoAccess) {
  shared.has_counters = false;
  ASSERT_EQ(use_version(1), kEok);
  expect_refused(interface.getperf, 0, kEnoaccess);
}

TEST_P(Sun4v, OtherCallsAreLeftToThePort) {
  const std::pair<unsigned, Outs> calls[] = {
      {kCore, {0x100, 1, 0, 0, 0, kSetVersion}},
      {kCore, {interface.group | uint64_t{1} << 32, 1, 0, 0, 0, kSetVersion}},
      {kCore, {interface.group, 1, 0, 0, 0, 1}},
      {kCore, {0, 1, 0, 0, 0, 0x105}},
      {kFast, {interface.group, 1, 0, 0, 0, kSetVersion}},
      {kFast, {0, 1, 0, 0, 0, 0x102}},
      {kFast, {0, 1, 0, 0, 0, 0x105 | uint64_t{1} << 32}},
      {0x83, {0, 1, 0, 0, 0, 0x105}},
  };
  for (const auto& [trap, sent] : calls) {
    Outs outs = sent;
    EXPECT_EQ(vcpu.try_call(shared, trap, outs), VPMU_SPARC_NOT_PMU);
    EXPECT_EQ(outs, sent);
  }
}

TEST(Sun4u, HasNoServices) {
  Host host;
  SparcGuest vcpu(host, kUltra3);
  vpmu_sun4v_guest shared{.major = 1, .has_counters = true};
  Outs outs{0, 0, 0, 0, 0, 0x105};
  EXPECT_EQ(vcpu.try_call(shared, kFast, outs), VPMU_SPARC_NOT_PMU);
}

TEST(Setperf, IsAWriteOfTheCallersPcrThatCannotTraceTheHypervisor) {
  Domain domain(kT2);
  SparcGuest second(domain.host, kNiagara2);
  ASSERT_EQ(domain.use_version(1), kEok);
  const uint64_t pcr = kNiagara2.upper | kTraceSupervisor;
  Outs outs{0, pcr | kTraceHypervisor, 0, 0, 0, 0x105};
  EXPECT_EQ(second.try_call(domain.shared, kFast, outs), 0);
  EXPECT_EQ(outs[0], kEok);
  domain.host.run(kKernel, 10);
  domain.host.run(kHypervisor, 100);
  EXPECT_EQ(second.read(kPic), pic(10, 0));
  EXPECT_EQ(second.read(kPcr), pcr);

  domain.vcpu.write(kPcr, kPriv);
  EXPECT_EQ(domain.call(kFast, 0x104, 0), (Outs{kEok, kPriv, 0, 33, 44, 0x104}));
}

TEST(Setperf, FollowedByTheSameDirectWriteInterruptsOnce) {
  Domain domain(kT2);
  ASSERT_EQ(domain.use_version(1), kEok);
  const uint64_t pcr = kNiagara2.upper | kNiagara2.upper_flag;
  EXPECT_EQ(domain.call(kFast, 0x105, 0, pcr)[0], kEok);
  EXPECT_TRUE(domain.vcpu.post_interrupt());
  domain.vcpu.write(kPcr, pcr);
  EXPECT_FALSE(domain.vcpu.post_interrupt());
}

// The fake bank throws at a slot or an event that it does not have.
TEST(HostileGuest, ReachesNeitherTheHypervisorNorItsNeighbour) {
  for (const Part& part : {kUltra3, kNiagara1, kNiagara2}) {
    Domain domain({part, 0, 0, 0});
    SparcGuest neighbour(domain.host, part);
    neighbour.start(part.upper | kTraceUser, 0);
    std::mt19937_64 random(1);
    const auto near = [&random](uint64_t base) {
      return random() % 4 == 0 ? random() : base + random() % 6;
    };
    constexpr unsigned kRounds = 5000;
    for (unsigned round = 0; round < kRounds; ++round) {
      Outs version{near(0x200), near(0), random(), random(), random(), near(0)};
      Outs perf{near(0), random(), random(), random(), random(), near(0x100)};
      domain.vcpu.try_write(near(14), random() % 4 == 0, near(-uint64_t{6}) ^ near(0));
      domain.vcpu.try_call(domain.shared, kCore, version);
      domain.vcpu.try_call(domain.shared, kFast, perf);
      domain.host.run(random() % 2, random() % 8);
      domain.vcpu.post_interrupt();

      const uint64_t before = domain.vcpu.read(kPic);
      domain.host.run(kHypervisor, 3);
      domain.host.switch_to(&neighbour);
      domain.host.run(kUser, 1);
      ASSERT_EQ(domain.vcpu.read(kPic), before);
      ASSERT_EQ(domain.vcpu.read(kPcr) & ~part.implemented, 0);
    }
    EXPECT_EQ(neighbour.read(kPic) >> 32, kRounds);
    EXPECT_EQ(neighbour.rises(), 0);
    EXPECT_GT(domain.vcpu.rises(), 0);
  }
}

}  // namespace
}  // namespace fake
