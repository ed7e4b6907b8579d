// SPDX-License-Identifier: MIT
// What a guest's counters count, and where they overflow.
#include <gtest/gtest.h>

#include "fake_host.h"

namespace fake {
namespace {

constexpr uint64_t kWrap = uint64_t{1} << 32;

class Counting : public testing::TestWithParam<uint8_t> {
 protected:
  static bool wide() { return GetParam() >= kV3p5; }

  Cpu cpu_{{.version = GetParam()}};
  Guest guest_{cpu_, 4};
};

INSTANTIATE_TEST_SUITE_P(Versions, Counting, testing::Values(kV3, kV3p1, kV3p5));

TEST_P(Counting, EachCounterCountsItsOwnEvent) {
  guest_.start(1, kInstructions, 10);
  guest_.start(3, kCacheRefills);
  guest_.start(kCycleCounter, 0);
  cpu_.emit(Level::kUser, kInstructions, 100);
  cpu_.emit(Level::kKernel, kCacheRefills, 7);
  cpu_.emit(Level::kKernel, kCycles, 33);
  EXPECT_EQ(guest_.read(pmevcntr(0)), 0);
  EXPECT_EQ(guest_.read(pmevcntr(1)), 110);
  EXPECT_EQ(guest_.read(pmevcntr(3)), 7);
  EXPECT_EQ(guest_.read(kPmccntr), 33);
}

TEST_P(Counting, BothSwitchesMustBeOn) {
  guest_.start(0, kInstructions);
  cpu_.run(Level::kUser, 1);
  guest_.write(kPmcr, 0);
  cpu_.run(Level::kUser, 10);
  guest_.write(kPmcr, kE);
  guest_.write(kPmcntenclr, 1);
  cpu_.run(Level::kUser, 100);
  guest_.write(kPmcntenset, 1);
  cpu_.run(Level::kUser, 1000);
  EXPECT_EQ(guest_.read(pmevcntr(0)), 1001);
}

TEST_P(Counting, ANewEventCountsOnFromTheOldValue) {
  guest_.start(0, kInstructions);
  cpu_.emit(Level::kUser, kInstructions, 5);
  guest_.write(pmevtyper(0), kCacheRefills);
  cpu_.emit(Level::kUser, kInstructions, 50);
  cpu_.emit(Level::kUser, kCacheRefills, 500);
  guest_.write(pmevtyper(0), kSoftwareIncrement);
  cpu_.run(Level::kUser, 5000);
  guest_.write(kPmswinc, 1);
  EXPECT_EQ(guest_.read(pmevcntr(0)), 506);
}

TEST_P(Counting, TheResetBitsActOnceAndApart) {
  guest_.start(0, kInstructions, 5);
  guest_.start(kCycleCounter, 0, 6);
  guest_.write(kPmcr, kE | kP);
  EXPECT_EQ(guest_.read(pmevcntr(0)), 0);
  EXPECT_EQ(guest_.read(kPmccntr), 6);
  cpu_.run(Level::kUser, 9);
  guest_.write(kPmcr, kE | kC);
  EXPECT_EQ(guest_.read(kPmcr) & (kP | kC), 0);
  EXPECT_EQ(guest_.read(pmevcntr(0)), 9);
  EXPECT_EQ(guest_.read(kPmccntr), 0);
}

TEST_P(Counting, WidthIsNotTheOverflowPoint) {
  for (const unsigned event : {kSoftwareIncrement, kInstructions}) {
    for (const uint64_t mode : {uint64_t{0}, kLP}) {
      guest_.write(kPmcr, mode);
      guest_.write(kPmovsclr, 1);
      guest_.start(0, event, kWrap - 1);
      guest_.write(kPmswinc, 1);
      cpu_.run(Level::kKernel, 1);
      EXPECT_EQ(guest_.read(kPmcr) & kLP, wide() ? mode : 0);
      EXPECT_EQ(guest_.read(pmevcntr(0)), wide() ? kWrap : 0);
      EXPECT_EQ(guest_.read(kPmovsset), wide() && mode == kLP ? 0 : 1);
    }
  }
}

TEST_P(Counting, TheCycleCounterOutlastsItsPhysicalHalf) {
  guest_.write(kPmcr, kLC);
  guest_.start(kCycleCounter, 0, UINT64_MAX - 3 * kWrap);
  cpu_.run(Level::kUser, 3 * kWrap);
  EXPECT_EQ(guest_.read(kPmccntr), UINT64_MAX);
  EXPECT_EQ(guest_.read(kPmovsset), 0);
  cpu_.run(Level::kUser, 3);
  EXPECT_EQ(guest_.read(kPmccntr), 2);
  EXPECT_EQ(guest_.read(kPmovsset), kCycleBit);
}

TEST_P(Counting, WithoutLcTheCycleCounterOverflowsAtBit32AndKeepsItsWidth) {
  guest_.start(kCycleCounter, 0, kWrap - 2);
  cpu_.run(Level::kUser, 5);
  EXPECT_EQ(guest_.read(kPmccntr), kWrap + 3);
  EXPECT_EQ(guest_.read(kPmovsset), kCycleBit);
}

TEST_P(Counting, TheDividerCountsEvery64thCycle) {
  guest_.write(kPmcr, kD);
  guest_.start(kCycleCounter, 0, kWrap - 11);
  cpu_.run(Level::kUser, 10 * 64 + 63);
  EXPECT_EQ(guest_.read(kPmccntr), kWrap - 1);
  EXPECT_EQ(guest_.read(kPmovsset), 0);
  cpu_.run(Level::kUser, 1);
  EXPECT_EQ(guest_.read(kPmovsset), kCycleBit);
  guest_.write(kPmcr, kE | kD | kLC);
  cpu_.run(Level::kUser, 64);
  EXPECT_EQ(guest_.read(kPmccntr), kWrap + 64);
}

TEST_P(Counting, AReadBeforeTheInterruptSeesTheCarry) {
  guest_.start(kCycleCounter, 0, kWrap - 1);
  cpu_.masked = true;
  cpu_.run(Level::kUser, 8);
  EXPECT_EQ(guest_.read(kPmccntr), kWrap + 7);
  cpu_.interrupt();
  EXPECT_EQ(guest_.read(kPmccntr), kWrap + 7);
}

TEST_P(Counting, SoftwareEventsObeyEveryGate) {
  const auto increment = [&](Level level) {
    for (int i = 0; i < 100; ++i) {
      uint64_t counters = 3;
      EXPECT_EQ(guest_.access(kPmswinc, false, level, counters), 0);
    }
  };
  guest_.write(kPmuserenr, 2);
  guest_.write(kPmcntenset, 1);
  increment(Level::kKernel);
  guest_.write(kPmcr, kE);
  increment(Level::kKernel);
  EXPECT_EQ(guest_.read(pmevcntr(0)), 100);
  guest_.write(pmevtyper(0), kNotKernel);
  increment(Level::kKernel);
  increment(Level::kUser);
  guest_.write(pmevtyper(0), kNotUser);
  increment(Level::kUser);
  EXPECT_EQ(guest_.read(pmevcntr(0)), 200);
  EXPECT_EQ(guest_.read(pmevcntr(1)), 0);
}

struct ChainCase {
  uint32_t enabled;
  uint64_t high_before;
  uint64_t high_after;
  uint32_t overflowed;
};

TEST(Chaining, TheOddCounterCountsTheEvenOnesOverflows) {
  for (const unsigned event : {kSoftwareIncrement, kInstructions}) {
    for (const ChainCase& test : {ChainCase{3, 0, 1, 1}, {3, kWrap - 1, 0, 3}, {1, 0, 0, 1}}) {
      Cpu cpu;
      Guest guest(cpu, 2);
      guest.start(0, event, kWrap - 1);
      guest.start(1, kChain, test.high_before);
      guest.write(kPmcntenclr, ~test.enabled);
      guest.write(kPmswinc, 1);
      cpu.run(Level::kKernel, 1);
      EXPECT_EQ(guest.read(pmevcntr(0)), 0);
      EXPECT_EQ(guest.read(pmevcntr(1)), test.high_after);
      EXPECT_EQ(guest.read(kPmovsset), test.overflowed);
    }
  }
}

TEST(Chaining, NothingChainsOntoAnEvenCounterOrALongOne) {
  Cpu cpu({.version = kV3p5});
  Guest guest(cpu, 4);
  guest.start(1, kInstructions, kWrap - 1);
  guest.start(2, kChain);
  cpu.run(Level::kKernel, 1);
  EXPECT_EQ(guest.read(pmevcntr(2)), 0);

  guest.write(kPmcr, kLP);
  guest.start(0, kInstructions, UINT64_MAX);
  guest.start(1, kChain);
  cpu.run(Level::kKernel, 1);
  EXPECT_EQ(guest.read(pmevcntr(1)), 0);
}

TEST(Filters, TheNonSecureBitsInvertPAndU) {
  Cpu cpu({.has_el3 = true});
  Guest guest(cpu, 3);
  guest.start(0, 0x80000008);
  guest.start(1, 0xa0000008);
  guest.start(2, 0x20000008);
  cpu.run(Level::kKernel, 50);
  EXPECT_EQ(guest.read(pmevcntr(0)), 0);
  EXPECT_EQ(guest.read(pmevcntr(1)), 50);
  EXPECT_EQ(guest.read(pmevcntr(2)), 0);
}

TEST(Filters, NoCombinationOfBitsCountsOutsideTheGuest) {
  for (const bool el3 : {false, true}) {
    for (uint32_t bits = 0; bits < 256; ++bits) {
      Cpu cpu({.has_el3 = el3});
      Guest guest(cpu, 1);
      guest.start(0, bits << 24 | kInstructions);
      guest.start(kCycleCounter, bits << 24);
      for (const Level level : {Level::kHypervisor, Level::kSecureKernel, Level::kMonitor}) {
        cpu.run(level, 100);
      }
      cpu.run(Level::kKernel, 10);
      cpu.run(Level::kUser, 1);
      const uint32_t excluded = bits >> 6 ^ (el3 ? bits >> 4 : 0);
      const uint64_t expected = ((excluded & 2) != 0 ? 0 : 10) + ((excluded & 1) != 0 ? 0 : 1);
      ASSERT_EQ(guest.read(pmevcntr(0)), expected) << bits;
      ASSERT_EQ(guest.read(kPmccntr), expected) << bits;
    }
  }
}

TEST_P(Counting, ASoftwareIncrementOverflowsPastAllOnesAndNotAtIt) {
  guest_.start(0, kSoftwareIncrement, kWrap - 2);
  for (const unsigned flag : {0, 1}) {
    guest_.write(kPmswinc, 1);
    EXPECT_EQ(guest_.read(kPmovsset), flag);
  }
}

TEST(Divider, KeepsItsPhaseWhenAnotherBitOfPmcrChanges) {
  Cpu cpu({.version = kV3p5});
  Guest guest(cpu, 1);
  guest.write(kPmcr, kD);
  guest.start(kCycleCounter, 0);
  for (const uint64_t other : {kLP, uint64_t{0}, kLP, uint64_t{0}}) {
    cpu.run(Level::kUser, 32);
    guest.write(kPmcr, kE | kD | other);
  }
  EXPECT_EQ(guest.read(kPmccntr), 2);
}

}  // namespace
}  // namespace fake
