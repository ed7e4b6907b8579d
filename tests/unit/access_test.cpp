// SPDX-License-Identifier: MIT
// Which accesses a guest may make, through which encodings.
#include <gtest/gtest.h>

#include <map>
#include <random>

#include "fake_host.h"

namespace fake {
namespace {

class Access : public testing::Test {
 protected:
  unsigned attempt(Register reg, bool read, Level level) {
    uint64_t value = 0;
    return guest_.access(reg, read, level, value);
  }

  Cpu cpu_;
  Guest guest_{cpu_, 4};
};

TEST_F(Access, PmcrShowsTheAssignedCountersAndKeepsOnlyItsOwnBits) {
  EXPECT_EQ(guest_.read(kPmcr), 0x41010000 | 4 << 11);
  guest_.write(kPmcr, UINT64_MAX);
  EXPECT_EQ(guest_.read(kPmcr), 0x41010000 | 4 << 11 | kLC | kD | kE);
}

TEST_F(Access, TheSetAndClearPairsHoldOnlyTheAssignedCounters) {
  for (const auto& [set, clear] :
       {std::pair{kPmcntenset, kPmcntenclr}, {kPmovsset, kPmovsclr}, {kPmintenset, kPmintenclr}}) {
    guest_.write(set, UINT64_MAX);
    EXPECT_EQ(guest_.read(clear), kCycleBit | 0xf);
    guest_.write(clear, 5);
    EXPECT_EQ(guest_.read(set), kCycleBit | 0xa);
  }
}

TEST_F(Access, PmselrReachesTheSameCounters) {
  guest_.write(kPmselr, 2);
  guest_.write(kPmxevtyper, kInstructions);
  guest_.write(kPmxevcntr, 77);
  EXPECT_EQ(guest_.read(pmevtyper(2)), kInstructions);
  EXPECT_EQ(guest_.read(pmevcntr(2)), 77);
  guest_.write(kPmselr, 31);
  guest_.write(kPmxevtyper, kNotUser | kInstructions);
  EXPECT_EQ(guest_.read(kPmccfiltr), kNotUser);
  EXPECT_EQ(attempt(kPmxevcntr, true, Level::kKernel), VPMU_ARM_UNDEFINED);
}

TEST_F(Access, ACounterThatIsNotAssignedIsUndefined) {
  guest_.write(kPmselr, 4);
  for (const Register reg : {pmevcntr(4), pmevtyper(30), kPmxevcntr, kPmxevtyper}) {
    EXPECT_EQ(attempt(reg, true, Level::kKernel), VPMU_ARM_UNDEFINED);
    EXPECT_EQ(attempt(reg, false, Level::kKernel), VPMU_ARM_UNDEFINED);
  }
}

TEST_F(Access, PmuserenrOpensEachRegisterToUserMode) {
  struct Row {
    Register reg;
    unsigned read_under;
    unsigned write_under;
  };
  for (unsigned enable = 0; enable < 16; ++enable) {
    guest_.write(kPmuserenr, enable);
    const auto expected = [&](unsigned bits) {
      return (enable & bits) != 0 ? 0 : VPMU_ARM_FORBIDDEN;
    };
    for (const Row& row : {Row{kPmccntr, 5, 1},
                           {pmevcntr(0), 9, 1},
                           {kPmxevcntr, 9, 1},
                           {kPmselr, 9, 9},
                           {kPmcr, 1, 1},
                           {pmevtyper(0), 1, 1},
                           {kPmcntenset, 1, 1},
                           {kPmovsclr, 1, 1}}) {
      EXPECT_EQ(attempt(row.reg, true, Level::kUser), expected(row.read_under));
      EXPECT_EQ(attempt(row.reg, false, Level::kUser), expected(row.write_under));
    }
    EXPECT_EQ(attempt(kPmswinc, false, Level::kUser), expected(3));
    EXPECT_EQ(attempt(kPmuserenr, true, Level::kUser), 0);
    EXPECT_EQ(attempt(kPmuserenr, false, Level::kUser), VPMU_ARM_UNDEFINED);
    EXPECT_EQ(attempt(kPmintenset, true, Level::kUser), VPMU_ARM_UNDEFINED);
  }
}

TEST_F(Access, ARefusedWriteChangesNothing) {
  guest_.write(kPmccntr, 9);
  guest_.write(kPmuserenr, 4);
  EXPECT_EQ(attempt(kPmccntr, false, Level::kUser), VPMU_ARM_FORBIDDEN);
  EXPECT_EQ(guest_.read(kPmccntr), 9);
}

TEST_F(Access, Cp15SeesTheLowHalfOfTheCycleCounterOrAllOfIt) {
  guest_.write(kPmccntr, 0x100000005);
  uint64_t value = 0;
  EXPECT_EQ(vpmu_arm_cp15_32(guest_.state(), kPmccntr.cp15(true), false, &value), 0);
  EXPECT_EQ(value, 5);
  value = 0xffffffff00000006;
  EXPECT_EQ(vpmu_arm_cp15_32(guest_.state(), kPmccntr.cp15(false), false, &value), 0);
  EXPECT_EQ(vpmu_arm_cp15_64(guest_.state(), 9 << 1 | 1, false, &value), 0);
  EXPECT_EQ(value, 0x100000006);
}

TEST_F(Access, TheKernelsOwnEntryNeedsNoPmuserenr) {
  uint64_t value = 77;
  EXPECT_EQ(vpmu_arm_sysreg_el1(guest_.state(), pmevcntr(2).sysreg(false), &value), 0);
  EXPECT_EQ(guest_.read(pmevcntr(2)), 77);
  EXPECT_EQ(vpmu_arm_sysreg_el1(guest_.state(), pmevcntr(4).sysreg(true), &value),
            VPMU_ARM_UNDEFINED);
}

// How many of all the encodings get each answer.
template <class Trap>
std::map<unsigned, unsigned> sweep(Trap trap, unsigned op0s, bool read, bool user) {
  Cpu cpu({.version = kV3p5});
  Guest guest(cpu, 6);
  std::map<unsigned, unsigned> answers;
  for (unsigned code = 0; code < op0s << 14; ++code) {
    const Register reg{code >> 11 & 7, code >> 7 & 15, code >> 3 & 15, code & 7};
    uint64_t value = 0;
    ++answers[trap(guest.state(), reg.sysreg(read, code >> 14), user, &value) & VPMU_ARM_NOT_DONE];
  }
  return answers;
}

TEST(EveryEncoding, OnlyThePmusRegistersAnswer) {
  // Sixteen named registers, of which one is write-only and three are read-only; six counters and
  // seven types. AArch32 adds PMCEID2 and PMCEID3.
  EXPECT_EQ(sweep(vpmu_arm_sysreg, 4, true, false)[0], 15 + 13);
  EXPECT_EQ(sweep(vpmu_arm_sysreg, 4, false, false)[0], 13 + 13);
  EXPECT_EQ(sweep(vpmu_arm_sysreg, 4, true, false)[VPMU_ARM_NOT_PMU], 65536 - 16 - 64);
  EXPECT_EQ(sweep(vpmu_arm_cp15_32, 1, true, false)[0], 17 + 13);
  EXPECT_EQ(sweep(vpmu_arm_cp15_32, 1, false, false)[0], 13 + 13);
}

TEST(EveryEncoding, UserModeGetsOnlyPmuserenrUntilItIsLetIn) {
  EXPECT_EQ(sweep(vpmu_arm_sysreg, 4, true, true)[0], 1);
  EXPECT_EQ(sweep(vpmu_arm_sysreg, 4, false, true)[0], 0);
  EXPECT_EQ(sweep(vpmu_arm_cp15_32, 1, true, true)[0], 1);
  EXPECT_EQ(sweep(vpmu_arm_cp15_64, 1, true, true)[0], 0);
}

TEST(EveryEncoding, RandomAccessesLeaveANeighbourExact) {
  Cpu cpu({.version = kV3p5});
  Guest neighbour(cpu, 1);
  neighbour.start(0, kInstructions);
  Guest hostile(cpu, policy_of(31, 6));
  std::mt19937_64 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): a failure must repeat.
  constexpr unsigned kRounds = 2000;
  for (unsigned round = 0; round < kRounds; ++round) {
    cpu.switch_to(&hostile);
    for (int i = 0; i < 50; ++i) {
      const auto code = static_cast<unsigned>(random());
      const Register reg{code % 8 != 0 ? 3U : 0U, code / 8 % 2 != 0 ? 9U : 14U, 8 + code / 16 % 8,
                         code / 128 % 8};
      uint64_t value = random() % 4 == 0 ? ~(random() % 256) : random();
      const auto trap = std::array{vpmu_arm_sysreg, vpmu_arm_cp15_32}[random() % 2];
      const bool read = random() % 2 == 0;
      hostile.do_work(trap(hostile.state(),
                           trap == vpmu_arm_sysreg ? reg.sysreg(read) : reg.cp15(read),
                           random() % 8 == 0, &value));
      cpu.run(Level::kKernel, random() % 100'000);
    }
    cpu.switch_to(&neighbour);
    cpu.run(Level::kUser, 1000);
  }
  EXPECT_EQ(neighbour.read(pmevcntr(0)), kRounds * 1000);
  EXPECT_EQ(neighbour.rises(), 0);
  EXPECT_GT(hostile.rises(), 0);
}

}  // namespace
}  // namespace fake
