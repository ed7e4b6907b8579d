// SPDX-License-Identifier: MIT
// vCPUs that share a CPU, and move between CPUs.
#include <gtest/gtest.h>

#include <array>
#include <utility>

#include "fake_host.h"

namespace fake {
namespace {

TEST(WorldSwitch, EachGuestCountsOnlyItsOwnTime) {
  Cpu cpu;
  Guest first(cpu, 6);
  for (const unsigned counter : {0, 1, 2, 3, 4, 5, 31}) {
    first.start(counter, kInstructions, counter);
  }
  Guest second(cpu, 2);
  second.start(1, kInstructions);
  for (int turn = 0; turn < 100; ++turn) {
    cpu.switch_to(&first);
    cpu.run(Level::kUser, 3);
    cpu.switch_to(nullptr);
    cpu.run(Level::kUser, 1000);  // A guest that has no PMU.
    cpu.switch_to(&second);
    cpu.run(Level::kUser, 5);
  }
  EXPECT_EQ(second.read(pmevcntr(1)), 500);
  cpu.switch_to(&first);
  for (unsigned counter = 0; counter < 6; ++counter) {
    EXPECT_EQ(first.read(pmevcntr(counter)), 300 + counter);
  }
  EXPECT_EQ(first.read(kPmccntr), 331);
}

TEST(WorldSwitch, NothingLeaks) {
  Cpu cpu({.version = kV3p5, .has_el3 = true});
  Guest first(cpu, 2);
  first.start(0, UINT32_MAX, 0xdeadbeef);
  first.write(kPmselr, 1);
  first.write(kPmuserenr, 0xf);
  first.write(kPmovsset, 2);
  EXPECT_EQ(cpu.pmu().type(0), 0xf000ffff);

  Guest second(cpu, 2);
  EXPECT_EQ(cpu.pmu().enabled(), 0);
  EXPECT_EQ(cpu.pmu().user_enable(), 0);
  for (const Register reg : {pmevcntr(0), pmevtyper(0), kPmselr, kPmuserenr, kPmovsset}) {
    EXPECT_EQ(second.read(reg), 0);
  }
  second.start(0, kInstructions);
  EXPECT_EQ(second.read(pmevcntr(0)), 0);

  cpu.switch_to(&first);
  EXPECT_EQ(first.read(pmevcntr(0)), 0xdeadbeef);
  EXPECT_EQ(first.read(kPmselr), 1);
  EXPECT_NE(cpu.pmu().user_enable(), 0);
}

TEST(WorldSwitch, AnOverflowGoesWithTheGuestThatCausedIt) {
  Cpu cpu;
  Guest second(cpu, 1);
  second.start(0, kInstructions);
  second.write(kPmintenset, 1);
  Guest first(cpu, 1);
  first.start(0, kInstructions, UINT32_MAX);
  first.write(kPmintenset, 1);
  cpu.masked = true;
  cpu.run(Level::kUser, 2);
  cpu.switch_to(&second);
  cpu.interrupt();
  EXPECT_EQ(second.read(kPmovsset), 0);
  EXPECT_FALSE(second.line());

  cpu.switch_to(&first);
  EXPECT_TRUE(first.line());
  EXPECT_EQ(first.read(pmevcntr(0)), 1);
}

TEST(WorldSwitch, AReplayDebuggerGetsAnExactCountAndOneInterrupt) {
  Cpu cpu;
  Guest neighbour(cpu, 2);
  neighbour.start(0, kInstructions);
  Guest guest(cpu, 2);
  guest.start(0, kNotKernel | kInstructions);
  guest.start(1, kNotKernel | kInstructions, -uint32_t{499});
  guest.write(kPmintenset, 2);
  for (int event = 1; event <= 500; ++event) {
    cpu.run(Level::kUser, 1);
    ASSERT_EQ(guest.line(), event >= 499);
    cpu.switch_to(&neighbour);
    cpu.run(Level::kUser, 17);
    cpu.switch_to(&guest);
  }
  EXPECT_EQ(guest.read(pmevcntr(0)), 500);
  EXPECT_EQ(guest.rises(), 1);
}

TEST(WorldSwitch, AGuestThatCountsNothingTouchesNoHardware) {
  Cpu cpu;
  Guest guest(cpu, 6);
  const uint64_t before = cpu.pmu().accesses();
  cpu.switch_to(nullptr);
  cpu.switch_to(&guest);
  EXPECT_EQ(cpu.pmu().accesses(), before);
}

TEST(WorldSwitch, ChangesMadeOffTheCpuReachTheSlots) {
  Cpu cpu;
  Guest guest(cpu, 3);
  guest.start(2, kInstructions);
  guest.start(0, kCycles);
  cpu.switch_to(nullptr);
  uint32_t mask = 1U << 2;
  std::array<uint64_t, VPMU_MAX_COUNTERS> values{0, 0, 70};
  ASSERT_EQ(vpmu_vcpu_control(guest.state(), VPMU_CONTROL_WRITE, &mask, values.data()), VPMU_OK);
  cpu.switch_to(&guest);
  cpu.emit(Level::kUser, kInstructions, 5);
  EXPECT_EQ(guest.read(pmevcntr(2)), 75);
  EXPECT_EQ(guest.read(pmevcntr(0)), 0);

  guest.write(pmevtyper(2), kCacheRefills);
  cpu.switch_to(nullptr);
  cpu.switch_to(&guest);
  cpu.emit(Level::kUser, kInstructions, 100);
  cpu.emit(Level::kUser, kCacheRefills, 1);
  EXPECT_EQ(guest.read(pmevcntr(2)), 76);
}

TEST(WorldSwitch, OnlyAGuestWithNothingToCountOrSignalIsDormant) {
  const auto dormant_after = [](std::initializer_list<std::pair<Register, uint64_t>> writes) {
    Cpu cpu;
    Guest guest(cpu, 2);
    for (const auto& [reg, value] : writes) {
      guest.write(reg, value);
    }
    cpu.switch_to(nullptr);
    return vpmu_arm_vcpu_dormant(guest.state());
  };
  EXPECT_TRUE(dormant_after({}));
  EXPECT_TRUE(dormant_after({{pmevtyper(0), kCycles}, {kPmintenset, 1}, {kPmcr, kE}}));
  EXPECT_TRUE(dormant_after({{kPmcntenset, kCycleBit}, {kPmcntenclr, kCycleBit}}));
  EXPECT_FALSE(dormant_after({{kPmcntenset, kCycleBit}}));
  EXPECT_FALSE(dormant_after({{kPmuserenr, 1}}));
  EXPECT_FALSE(dormant_after({{kPmovsset, 1}, {kPmintenset, 1}, {kPmcr, kE}}));
}

TEST(WorldSwitch, AnInterruptIsTheGuestsOnlyIfItsOwnCounterOverflowed) {
  Cpu cpu;
  Guest guest(cpu, 1);
  guest.start(0, kInstructions, UINT32_MAX);
  guest.write(kPmintenset, 1);
  cpu.pmu().write(VPMU_ARM_PMOVSSET, kCycleBit);
  EXPECT_EQ(vpmu_arm_overflow(guest.state()), VPMU_ARM_NOT_PMU);

  cpu.masked = true;
  cpu.run(Level::kUser, 3);
  EXPECT_EQ(vpmu_arm_overflow(guest.state()), VPMU_WORK_LINE);
  EXPECT_TRUE(vpmu_vcpu_line(guest.state()));
  EXPECT_EQ(cpu.pmu().read(VPMU_ARM_PMOVSCLR), kCycleBit);
  EXPECT_EQ(guest.read(pmevcntr(0)), 2);
}

TEST(Hotplug, ACountSurvivesTheCpuThatItStartedOn) {
  Cpu first;
  Cpu second;
  Guest guest(first, 1);
  guest.start(0, kInstructions);
  first.run(Level::kUser, 100);
  first.switch_to(nullptr);
  vpmu_cpu_stop(first.enter());
  const uint64_t accesses = first.pmu().accesses();

  second.switch_to(&guest);
  second.run(Level::kUser, 50);
  EXPECT_EQ(guest.read(pmevcntr(0)), 150);
  EXPECT_EQ(first.pmu().accesses(), accesses);
  EXPECT_EQ(first.pmu().enabled(), 0);

  second.switch_to(nullptr);
  const vpmu_arm_core core = core_of({});
  ASSERT_EQ(vpmu_arm_cpu_start(first.enter(), &core, &first.host()), VPMU_OK);
  first.switch_to(&guest);
  first.run(Level::kUser, 25);
  EXPECT_EQ(guest.read(pmevcntr(0)), 175);
}

TEST(Reset, AVcpuKeepsItsCountersAndLosesTheirState) {
  Cpu cpu;
  Guest guest(cpu, 2);
  guest.start(1, kInstructions, 9);
  guest.write(kPmintenset, 2);
  guest.write(kPmovsset, 2);
  ASSERT_TRUE(guest.line());
  cpu.switch_to(nullptr);
  vpmu_vcpu_reset(guest.state());
  cpu.switch_to(&guest);
  EXPECT_FALSE(guest.line());
  EXPECT_EQ(guest.read(kPmcr) & 0xffff, 2 << 11);
  for (const Register reg : {pmevcntr(1), pmevtyper(1), kPmcntenset, kPmintenset, kPmovsset}) {
    EXPECT_EQ(guest.read(reg), 0);
  }
  guest.start(1, kInstructions);
  cpu.run(Level::kUser, 4);
  EXPECT_EQ(guest.read(pmevcntr(1)), 4);
}

}  // namespace
}  // namespace fake
