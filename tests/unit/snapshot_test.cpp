// SPDX-License-Identifier: MIT
#include <gtest/gtest.h>
#include <zlib.h>

#include <random>

#include "fake_host.h"

namespace fake {
namespace {

// With a right checksum, whatever else is wrong.
Snapshot sealed(Snapshot snapshot) {
  const size_t end = snapshot.size() - 4;
  const uLong sum = crc32(0, snapshot.data(), end);
  for (size_t i = 0; i < 4; ++i) {
    snapshot[end + i] = static_cast<uint8_t>(sum >> (8 * i));
  }
  return snapshot;
}

class Snapshots : public testing::Test {
 protected:
  Snapshot take(Guest& guest) {
    cpu_.switch_to(nullptr);
    return save(guest.state());
  }

  void migrate() {
    ASSERT_EQ(restore(after_.state(), take(before_)), VPMU_OK);
    cpu_.switch_to(&after_);
  }

  Cpu cpu_;
  Guest after_{cpu_, 2};
  Guest before_{cpu_, 2};
};

TEST_F(Snapshots, HaveTheCountThatWasNeverReadAndDoNotReplayAReset) {
  before_.write(pmevtyper(0), kInstructions);
  before_.write(kPmcntenset, 1);
  before_.write(kPmcr, kE | kP | kC);
  cpu_.run(Level::kUser, 1000);
  migrate();
  EXPECT_EQ(after_.read(pmevcntr(0)), 1000);
}

TEST_F(Snapshots, CountOnWithoutAWrite) {
  before_.start(0, kInstructions, 1000);
  migrate();
  cpu_.run(Level::kUser, 500);
  EXPECT_EQ(after_.read(pmevcntr(0)), 1500);
}

TEST_F(Snapshots, KeepAnOverflowThatWasNotYetServed) {
  before_.start(1, kInstructions, 0xffffffff);
  before_.write(kPmintenset, 2);
  cpu_.masked = true;
  cpu_.run(Level::kUser, 3);
  migrate();
  EXPECT_TRUE(after_.line());
  EXPECT_EQ(after_.read(pmevcntr(1)), 2);
}

TEST_F(Snapshots, KeepTheCyclesThatTheDividerHasNotShown) {
  before_.write(kPmcntenset, kCycleBit);
  before_.write(kPmcr, kE | kD);
  before_.write(kPmccntr, 7);
  cpu_.run(Level::kUser, 63);
  migrate();
  EXPECT_EQ(after_.read(kPmccntr), 7);
  cpu_.run(Level::kUser, 1);
  EXPECT_EQ(after_.read(kPmccntr), 8);
}

TEST_F(Snapshots, KeepAStopByTheOperator) {
  before_.start(0, kInstructions, 5);
  cpu_.switch_to(nullptr);
  uint32_t mask = 0;
  ASSERT_EQ(vpmu_vcpu_control(before_.state(), VPMU_CONTROL_STOP, &mask, nullptr), VPMU_OK);
  migrate();
  cpu_.run(Level::kUser, 10);
  EXPECT_EQ(after_.read(pmevcntr(0)), 5);
}

TEST_F(Snapshots, ARefusalNamesItsCauseAndChangesNothing) {
  before_.start(0, kInstructions, 5);
  const Snapshot good = take(before_);
  cpu_.switch_to(&after_);
  after_.start(1, kCycles, 9);
  const Snapshot own = take(after_);
  for (size_t i = 0; i < good.size(); ++i) {
    Snapshot flipped = good;
    flipped[i] ^= 0x10;
    EXPECT_EQ(restore(after_.state(), flipped), VPMU_ERROR_SNAPSHOT_DAMAGED);
    EXPECT_EQ(restore(after_.state(), {good.data(), good.data() + i}), VPMU_ERROR_SNAPSHOT_DAMAGED);
  }
  Snapshot newer = good;
  ++newer[4];
  EXPECT_EQ(restore(after_.state(), sealed(newer)), VPMU_ERROR_SNAPSHOT_NEWER);
  Snapshot shorter(good.begin(), good.end() - 8);
  shorter[6] -= 8;
  EXPECT_EQ(restore(after_.state(), sealed(shorter)), VPMU_ERROR_SNAPSHOT_DAMAGED);
  Guest larger(cpu_, 3);
  EXPECT_EQ(restore(after_.state(), take(larger)), VPMU_ERROR_SNAPSHOT_OTHER_PMU);
  EXPECT_EQ(take(after_), own);
}

TEST_F(Snapshots, AForgedOneCanSetNoMoreThanAGuestCould) {
  std::mt19937 random(1);
  Snapshot forged = take(before_);
  for (unsigned round = 0; round < 100; ++round) {
    std::generate(forged.begin() + 24, forged.end(), std::ref(random));
    cpu_.switch_to(nullptr);
    ASSERT_EQ(restore(after_.state(), sealed(forged)), VPMU_OK);
    cpu_.switch_to(&after_);
    EXPECT_EQ((after_.read(kPmcr) >> 11) & 31, 2);
    EXPECT_EQ((after_.read(kPmcntenset) | after_.read(kPmovsset)) & ~(kCycleBit | 3), 0);
    const uint64_t cycles = after_.read(kPmccntr);
    cpu_.run(Level::kHypervisor, 100);
    EXPECT_EQ(after_.read(kPmccntr), cycles);
  }
}

TEST_F(Snapshots, OfTheLargestPmuFit) {
  vpmu_policy policy = policy_of(31, 6);
  Guest largest(cpu_, policy);
  EXPECT_LE(take(largest).size(), VPMU_MAX_SNAPSHOT_SIZE);
}

// Put together from the format's description, so it also pins the byte order.
TEST_F(Snapshots, Version1IsRestored) {
  const Snapshot stored = from_hex(
      "76504d550100840061726d0000000102000000000000000041100141000000000800008000000000"
      "e8030000000000000000000000000000000000000000000000000000000000008967452301000000"
      "00000000000000000100008000000000020000000000000002000000000000000100000000000000"
      "04000000000000007ded1826");
  cpu_.switch_to(nullptr);
  ASSERT_EQ(restore(after_.state(), stored), VPMU_OK);
  EXPECT_EQ(save(after_.state()), stored);
  cpu_.switch_to(&after_);
  cpu_.run(Level::kUser, 500);
  cpu_.run(Level::kKernel, 9);
  EXPECT_EQ(after_.read(pmevcntr(0)), 1500);
  EXPECT_EQ(after_.read(kPmccntr), 0x123456789 + 509);
  EXPECT_EQ(after_.read(kPmselr), 1);
  EXPECT_EQ(after_.read(kPmuserenr), 4);
  EXPECT_TRUE(after_.line());
}

}  // namespace
}  // namespace fake
