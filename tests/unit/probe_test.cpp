// SPDX-License-Identifier: MIT
// What the library makes of a host's PMU, and what it tells guests of it.
#include <gtest/gtest.h>

#include "fake_host.h"

namespace fake {
namespace {

TEST(Probe, ACpuWithoutPmuv3IsNotTouched) {
  for (const uint8_t version : {0, 15}) {
    Pmu pmu({.version = version});
    Pmu::current = &pmu;
    const vpmu_arm_core core = core_of(pmu.part());
    vpmu_arm_host host;
    EXPECT_EQ(vpmu_arm_probe(&core, &host), VPMU_ERROR_NO_PMU);
    EXPECT_EQ(pmu.accesses(), 0);
  }
}

TEST(Probe, WhatFirmwareLeftIsCleared) {
  Cpu cpu;
  EXPECT_EQ(cpu.pmu().enabled(), 0);
  EXPECT_EQ(cpu.pmu().user_enable(), 0);
  EXPECT_FALSE(cpu.pmu().interrupting());
}

TEST(Probe, ACoreWithAnotherPmuIsRefusedWithTheReason) {
  const Cpu boot;
  const auto start = [&](const Part& part) {
    Pmu pmu(part);
    Pmu::current = &pmu;
    Storage<vpmu_cpu> state(vpmu_cpu_size());
    const vpmu_arm_core core = core_of(part);
    return vpmu_arm_cpu_start(state.get(), &core, &boot.host());
  };
  for (const Part& part : {Part{.midr = 0x410fd034}, {.counters = 4}, {.version = kV3p1}}) {
    EXPECT_EQ(start(part), VPMU_ERROR_MIXED_CORES);
  }
  EXPECT_EQ(start({.midr = 0x412fd071}), VPMU_OK) << "another revision of the same part";
}

TEST(Identity, LaterVersionsAreShownAsV3p5) {
  const Cpu cpu({.version = 8});
  EXPECT_EQ(vpmu_arm_id_aa64dfr0(&cpu.host(), 0x0001'0000'1131'5806), 0x000f'0000'1030'5606);
  EXPECT_EQ(vpmu_arm_id_dfr0(&cpu.host(), 0x08010066), 0x06010066);
}

TEST(Identity, AArch32NumbersV3Differently) {
  const Cpu cpu;
  EXPECT_EQ(vpmu_arm_id_dfr0(&cpu.host(), 0x0f010066), 0x03010066);
  EXPECT_EQ(vpmu_arm_id_dfr0(&cpu.host(), 0), 0);
}

TEST(Identity, PmceidAddsTheEventsThatTheLibraryCounts) {
  constexpr uint64_t kCommon = 0x40020109;
  Cpu old_cpu;
  EXPECT_EQ(Guest(old_cpu, 1).read(kPmceid0), kCommon);
  Cpu new_cpu({.version = kV3p1});
  EXPECT_EQ(Guest(new_cpu, 1).read(kPmceid0), kCommon | uint64_t{1} << 36);
}

TEST(Identity, RegistersAndFieldsComeWithTheirVersion) {
  for (const uint8_t version : {kV3, kV3p1, kV3p4}) {
    Cpu cpu({.version = version});
    Guest guest(cpu, 1);
    uint64_t value = 0;
    EXPECT_EQ(guest.access(kPmmir, true, Level::kKernel, value),
              version == kV3p4 ? 0 : VPMU_ARM_UNDEFINED);
    EXPECT_EQ(value, version == kV3p4 ? 8 : 0);
    guest.write(pmevtyper(0), 0xffff);
    EXPECT_EQ(guest.read(pmevtyper(0)), version == kV3 ? 0x3ff : 0xffff);
  }
}

TEST(Identity, WithoutAArch32TheCycleCounterIsAlwaysLong) {
  Cpu cpu({.has_aarch32 = false});
  Guest guest(cpu, 1);
  guest.write(kPmcr, kD);
  EXPECT_EQ(guest.read(kPmcr) & 0xff, kLC);
}

}  // namespace
}  // namespace fake
