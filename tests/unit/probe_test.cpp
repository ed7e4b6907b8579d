// SPDX-License-Identifier: MIT
// What the library makes of a host's PMU, and what it tells guests of it.
#include <gtest/gtest.h>

#include <algorithm>
#include <string>

#include "fake_host.h"
#include "vpmu-compatible.h"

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
  EXPECT_EQ(vpmu_arm_id_dfr0(&cpu.host(), 0x08010066), 0x06000066);
}

TEST(Identity, BranchRecordsAndTheInstructionCounterAreHidden) {
  constexpr uint64_t kBrbe = uint64_t{1} << 52;
  constexpr uint64_t kPmicntr = uint64_t{1} << 36;
  const Cpu cpu({.version = 9});
  EXPECT_EQ(vpmu_arm_id_aa64dfr0(&cpu.host(), kBrbe | 0x1030'5909), 0x1030'5609);
  EXPECT_EQ(vpmu_arm_id_aa64dfr1(&cpu.host(), kPmicntr), 0);
}

TEST(Identity, ACoreWithEveryFeatureShowsOnlyDebugAndTheServedPmu) {
  const Cpu cpu({.version = 14});
  EXPECT_EQ(vpmu_arm_id_aa64dfr0(&cpu.host(), UINT64_MAX), 0x000f'00f0'f0f0'f60f);
  EXPECT_EQ(vpmu_arm_id_aa64dfr1(&cpu.host(), UINT64_MAX), 0);
  EXPECT_EQ(vpmu_arm_id_dfr0(&cpu.host(), UINT32_MAX), 0x06f0'0fff);
  EXPECT_EQ(vpmu_arm_id_dfr1(&cpu.host(), UINT32_MAX), 0xf);
  EXPECT_EQ(vpmu_arm_id_dfr1(&cpu.host(), 0x11), 0xf) << "MTPMU is denied, and HPMN0 is hidden";
  EXPECT_EQ(vpmu_arm_id_dfr1(&cpu.host(), 0), 0);
}

TEST(Identity, ThresholdsAndEventsOfHiddenUnitsAreHiddenInBothModes) {
  for (const bool direct : {false, true}) {
    Cpu cpu({.version = 8, .has_everything = true});
    Guest guest(cpu, 1);
    cpu.switch_to(nullptr);
    ASSERT_EQ(vpmu_arm_vcpu_set_direct(guest.state(), direct), VPMU_OK);
    cpu.switch_to(&guest);
    EXPECT_EQ(guest.read(kPmmir), 0xf'ffff);
    EXPECT_EQ(guest.read(kPmceid0), 0x0e70'ffff'ffff);
    EXPECT_EQ(guest.read(kPmceid1), 0x0077'ffff'ffff);
  }
  constexpr uint64_t kPmmirAndPmceid = uint64_t{1} << 22 | uint64_t{1} << 58;  // In HDFGRTR_EL2.
  EXPECT_EQ(VPMU_ARM_DIRECT_READ_TRAPS & kPmmirAndPmceid, kPmmirAndPmceid);
}

TEST(Identity, AArch32NumbersV3Differently) {
  const Cpu cpu;
  EXPECT_EQ(vpmu_arm_id_dfr0(&cpu.host(), 0x0f010066), 0x03000066);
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

// With a space in place of each NUL.
std::string compatible(uint32_t midr, unsigned model, bool is_64bit) {
  xen_vpmu_compatible out{};
  xen_vpmu_get_compatible(&out, midr, model, is_64bit);
  std::string list(out.list, out.size);
  std::ranges::replace(list, '\0', ' ');
  return list;
}

TEST(Compatible, TheCoreComesBeforeTheGenericBinding) {
  EXPECT_EQ(compatible(0x410fd034, XEN_ARM_VPMU_V3, true), "arm,cortex-a53-pmu arm,armv8-pmuv3 ");
  EXPECT_EQ(compatible(0x411fd073, XEN_ARM_VPMU_V3, true), "arm,cortex-a57-pmu arm,armv8-pmuv3 ");
  EXPECT_EQ(compatible(0x410fd083, XEN_ARM_VPMU_V3, true), "arm,cortex-a72-pmu arm,armv8-pmuv3 ");
  EXPECT_EQ(compatible(0x410fd092, XEN_ARM_VPMU_V3, true), "arm,cortex-a73-pmu arm,armv8-pmuv3 ");
  EXPECT_EQ(compatible(0x410fd830, XEN_ARM_VPMU_V3, false),
            "arm,neoverse-v3ae-pmu arm,armv8-pmuv3 arm,cortex-a7-pmu ");
}

TEST(Compatible, AnUnknownCoreIsGeneric) {
  EXPECT_EQ(compatible(0x480fd034, XEN_ARM_VPMU_V3, true), "arm,armv8-pmuv3 ");
  EXPECT_EQ(compatible(0, XEN_ARM_VPMU_V3, false), "arm,armv8-pmuv3 arm,cortex-a7-pmu ");
}

TEST(Compatible, TheModelBindsOnlyA32BitGuestToAPmuv2Driver) {
  EXPECT_EQ(compatible(0x412fc0f1, XEN_ARM_VPMU_CORTEX_A15, false), "arm,cortex-a15-pmu ");
  EXPECT_EQ(compatible(0x410fd034, XEN_ARM_VPMU_CORTEX_A7, false), "arm,cortex-a7-pmu ");
  EXPECT_EQ(compatible(0x410fd034, XEN_ARM_VPMU_CORTEX_A7, true),
            "arm,cortex-a53-pmu arm,armv8-pmuv3 ");
}

}  // namespace
}  // namespace fake
