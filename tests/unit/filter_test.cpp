// SPDX-License-Identifier: MIT
// Event sets, and filters with a list of any length.
#include <gtest/gtest.h>

#include "fake_host.h"

namespace fake {
namespace {

constexpr unsigned kLevel2Refills = 0x17;
constexpr unsigned kFirstRecommended = 0x40;
constexpr uint32_t kCortexA57 = 0x411fd070;
constexpr uint32_t kNeoverseN1 = 0x414fd0c1;
constexpr uint32_t kAnotherMakers = 0x510fd0c1;

vpmu_filter filter_of(uint32_t kind, uint32_t set, unsigned first = 1, unsigned last = 0) {
  vpmu_filter filter{kind, set, {}};
  for (unsigned event = first; event <= last; ++event) {
    filter.listed.words[event / 32] |= 1U << event % 32;
  }
  return filter;
}

class OpenEvents {
 public:
  OpenEvents(uint32_t midr, const vpmu_filter& filter) {
    const Cpu cpu({.version = kV3p1, .midr = midr});
    EXPECT_EQ(vpmu_arm_open_events(&cpu.host(), &filter, &events_), VPMU_OK);
  }
  bool has(unsigned event) const { return (events_.words[event / 32] >> event % 32 & 1) != 0; }

 private:
  vpmu_events events_{};
};

TEST(EventSets, TheDefaultLeavesOutWhatCountsNeighboursToo) {
  const OpenEvents core(kNeoverseN1, vpmu_filter{});
  for (const unsigned own : {kInstructions, kCycles, kCacheRefills, kChain, 0x05U, 0x23U, 0x24U}) {
    EXPECT_TRUE(core.has(own)) << own;
  }
  // The bus, memory errors, level 3, the last level, other sockets, and the maker's own numbers.
  for (const unsigned shared : {0x19, 0x1d, 0x60, 0x1a, 0x29, 0x2a, 0x2b, 0x2c, 0xa0, 0x400b, 0x32,
                                0x33, 0x36, 0x37, 0x31, 0x38, 0xc0, 0x3ff}) {
    EXPECT_FALSE(core.has(shared)) << shared;
  }
}

TEST(EventSets, Level2IsTheCoresOwnOnlyWhereNoOtherCoreSharesIt) {
  EXPECT_TRUE(OpenEvents(kNeoverseN1, {}).has(kLevel2Refills));
  EXPECT_FALSE(OpenEvents(kCortexA57, {}).has(kLevel2Refills));
  EXPECT_FALSE(OpenEvents(kAnotherMakers, {}).has(kLevel2Refills));
}

TEST(EventSets, ArmsRecommendedNumbersAreKnownOnlyOnItsOwnCores) {
  EXPECT_TRUE(OpenEvents(kCortexA57, {}).has(kFirstRecommended));
  EXPECT_FALSE(OpenEvents(kAnotherMakers, {}).has(kFirstRecommended));
}

TEST(EventSets, AMakersOwnNumberIsOpenOnlyOnTheCoreWhereItIsKnown) {
  constexpr uint32_t kCortexA53 = 0x410fd034;
  constexpr unsigned kPrefetchedLines = 0xc2;
  EXPECT_TRUE(OpenEvents(kCortexA53, {}).has(kPrefetchedLines));
  EXPECT_FALSE(OpenEvents(kCortexA57, {}).has(kPrefetchedLines));
  EXPECT_FALSE(OpenEvents(kCortexA53 + (1U << 24), {}).has(kPrefetchedLines));
}

TEST(EventSets, BasicHasSpeculatedBranchesOnlyWherePerfHasNoOthers) {
  constexpr uint32_t kCortexA15 = 0x412fc0f1;
  constexpr unsigned kSpeculatedBranches = 0x76;
  const vpmu_filter basic = filter_of(VPMU_FILTER_DENY, VPMU_EVENTS_BASIC);
  EXPECT_TRUE(OpenEvents(kCortexA15, basic).has(kSpeculatedBranches));
  EXPECT_FALSE(OpenEvents(kNeoverseN1, basic).has(kSpeculatedBranches));
}

TEST(EventSets, EachHoldsTheOneBefore) {
  const OpenEvents basic(kNeoverseN1, filter_of(VPMU_FILTER_DENY, VPMU_EVENTS_BASIC));
  const OpenEvents core(kNeoverseN1, filter_of(VPMU_FILTER_DENY, VPMU_EVENTS_CORE));
  const OpenEvents all(kNeoverseN1, filter_of(VPMU_FILTER_DENY, VPMU_EVENTS_ALL));
  EXPECT_TRUE(basic.has(kInstructions) && basic.has(kCycles) && basic.has(0x10));
  EXPECT_FALSE(basic.has(kCacheRefills));
  for (unsigned event = 0; event <= 0xffff; ++event) {
    ASSERT_TRUE((core.has(event) || !basic.has(event)) && all.has(event)) << event;
  }
}

TEST(EventSets, AListMayBeOfAnyLength) {
  const OpenEvents denied(kCortexA57, filter_of(VPMU_FILTER_DENY, VPMU_EVENTS_ALL, 0x100, 0xfffe));
  const OpenEvents allowed(kCortexA57, filter_of(VPMU_FILTER_ALLOW, 0, 0x100, 0xfffe));
  for (unsigned event = 0; event <= 0xffff; ++event) {
    const bool listed = event >= 0x100 && event != 0xffff;
    ASSERT_EQ(denied.has(event), !listed) << event;
    ASSERT_EQ(allowed.has(event), listed || event == kChain) << event;
  }
}

TEST(EventSets, ABadFilterIsRefusedAndChangesNothing) {
  const Cpu cpu;
  for (const vpmu_filter& bad : {filter_of(2, 0), filter_of(0, 3), filter_of(0, 0, 0x400, 0x400)}) {
    vpmu_events open{{5}};
    EXPECT_EQ(vpmu_arm_open_events(&cpu.host(), &bad, &open), VPMU_ERROR_BAD_FILTER);
    EXPECT_EQ(open.words[0], 5);
  }
}

TEST(EventSets, AGuestCountsAndSeesOnlyWhatIsOpen) {
  Cpu cpu;
  Guest guest(cpu, 2);
  guest.start(0, kInstructions);
  guest.start(1, kCacheRefills);
  cpu.run(Level::kUser, 1);
  const vpmu_filter basic = filter_of(VPMU_FILTER_DENY, VPMU_EVENTS_BASIC);
  vpmu_events open{};
  ASSERT_EQ(vpmu_arm_open_events(&cpu.host(), &basic, &open), VPMU_OK);
  cpu.switch_to(nullptr);
  vpmu_arm_vcpu_set_events(guest.state(), &open);
  cpu.switch_to(&guest);
  cpu.run(Level::kUser, 10);
  EXPECT_EQ(guest.read(pmevcntr(0)), 11);
  EXPECT_EQ(guest.read(pmevcntr(1)), 1);
  EXPECT_EQ(guest.read(kPmceid0) & (1U << kCacheRefills | 1U << kInstructions),
            1U << kInstructions);
}

}  // namespace
}  // namespace fake
