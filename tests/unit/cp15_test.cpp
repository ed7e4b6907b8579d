// SPDX-License-Identifier: MIT
// What is particular to MRC and MCR, and to PMUv2.
#include <gtest/gtest.h>

#include "fake_host.h"

namespace fake {
namespace {

constexpr uint32_t kReadCyclePair = 9 << 1 | 1;

class PmuV2 : public testing::Test {
 protected:
  PmuV2() { cpu_.switch_to(&guest_); }

  unsigned access(Register reg, bool read, uint64_t& value, bool user = false) {
    const unsigned result = vpmu_arm_cp15_32(guest_.state(), reg.cp15(read), user, &value);
    guest_.do_work(result);
    return result & VPMU_ARM_NOT_DONE;
  }

  uint64_t read(Register reg) {
    uint64_t value = 0;
    EXPECT_EQ(access(reg, true, value), 0);
    return value;
  }

  void write(Register reg, uint64_t value) { EXPECT_EQ(access(reg, false, value), 0); }

  void start_cycles(uint64_t control, uint64_t value) {
    write(kPmcr, kE | control);
    write(kPmccntr, value);
    write(kPmintenset, kCycleBit);
    write(kPmcntenset, kCycleBit);
  }

  Cpu cpu_{{.version = kV2, .has_el3 = true}};
  Guest guest_{cpu_, 4};
};

TEST_F(PmuV2, HasNoneOfWhatV3Added) {
  uint64_t value = 0;
  for (const Register reg : {pmevcntr(0), pmevtyper(0), kPmccfiltr, kPmmir}) {
    EXPECT_EQ(access(reg, true, value), VPMU_ARM_UNDEFINED);
  }
  EXPECT_EQ(vpmu_arm_cp15_64(guest_.state(), kReadCyclePair, false, &value), VPMU_ARM_UNDEFINED);
  for (const Register reg : {kPmcr, kPmuserenr, kPmxevtyper}) {
    write(reg, UINT32_MAX);
  }
  EXPECT_EQ(read(kPmcr) & 0x7ff, 0x29);
  EXPECT_EQ(read(kPmuserenr), 1);
  EXPECT_EQ(read(kPmxevtyper), 0xf80000ff);
  EXPECT_EQ(vpmu_arm_id_dfr0(&cpu_.host(), 0x02010555), 0x02000555);  // Without trace.
}

TEST_F(PmuV2, TheCycleCounterWrapsAt32BitsWhateverIsWritten) {
  start_cycles(kLC, UINT32_MAX - 9);
  cpu_.run(Level::kKernel, 9);
  EXPECT_FALSE(guest_.line());
  cpu_.run(Level::kKernel, 6);
  EXPECT_TRUE(guest_.line());
  EXPECT_EQ(read(kPmccntr), 5);

  cpu_.switch_to(nullptr);
  uint32_t mask = 0;
  std::array<uint64_t, VPMU_MAX_COUNTERS> values{};
  ASSERT_EQ(vpmu_vcpu_control(guest_.state(), VPMU_CONTROL_READ, &mask, values.data()), VPMU_OK);
  EXPECT_EQ(values[kCycleCounter], 5);
}

TEST_F(PmuV2, TheDividedCycleCounterOverflows64TimesLater) {
  start_cycles(kD, UINT32_MAX - 9);
  cpu_.run(Level::kUser, 639);
  EXPECT_FALSE(guest_.line());
  EXPECT_EQ(read(kPmccntr), UINT32_MAX);
  cpu_.run(Level::kUser, 1);
  EXPECT_TRUE(guest_.line());
}

TEST_F(PmuV2, TheCycleFilterIsReachedThroughPmselr) {
  write(kPmselr, kCycleCounter);
  write(kPmxevtyper, kNotKernel | 0xff);  // As Linux does.
  start_cycles(0, 0);
  cpu_.run(Level::kKernel, 100);
  cpu_.run(Level::kUser, 7);
  EXPECT_EQ(read(kPmccntr), 7);
}

TEST(Cp15, ThePcIsNoOperand) {
  Cpu cpu;
  Guest guest(cpu, 1);
  uint64_t value = 0;
  for (unsigned operand = 0; operand < 32; ++operand) {
    const unsigned want = operand == 15 || operand == 31 ? VPMU_ARM_UNDEFINED : 0;
    EXPECT_EQ(vpmu_arm_cp15_32(guest.state(), kPmcr.cp15(true) | operand << 5, false, &value),
              want);
    for (const unsigned shift : {5, 10}) {
      EXPECT_EQ(vpmu_arm_cp15_64(guest.state(), kReadCyclePair | operand << shift, false, &value),
                want);
    }
  }
}

}  // namespace
}  // namespace fake
