// SPDX-License-Identifier: MIT
#include <gtest/gtest.h>

#include <vector>

#include "vpmu/vpmu.h"

namespace {

class Mmu : public testing::Test {
 protected:
  static constexpr uint64_t kValid = 1ULL << 63;
  static constexpr uint64_t kFourMegabytes = 3ULL << 61;
  static constexpr uint64_t kUsed = 1ULL << 41;      // Just above the physical address.
  static constexpr uint64_t kPage = 0x7feff'ffe000;  // The last entry of a TSB of any size.
  static constexpr uint64_t kTsbRam = 0x80000;

  static const uint8_t* ram(void* guest, uint64_t physical) {
    return physical == kTsbRam ? static_cast<Mmu*>(guest)->tsb_.data() : nullptr;
  }

  void put_in_tsb(uint64_t tag, uint64_t tte) {
    for (unsigned i = 0; i < 8; ++i) {
      tsb_[8192 - 9 - i] = tag >> 8 * i;
      tsb_[8192 - 1 - i] = tte >> 8 * i;
    }
  }

  uint64_t translate() const { return vpmu_sparc_translate(&mmu_, kPage); }

  uint64_t dtlb_[2 * VPMU_SPARC_TLB_ENTRIES]{};
  uint64_t itlb_[2 * VPMU_SPARC_TLB_ENTRIES]{};
  std::vector<uint8_t> tsb_ = std::vector<uint8_t>(8192);
  vpmu_sparc_mmu mmu_{dtlb_, itlb_, 5, kTsbRam, ram, this};
};

TEST_F(Mmu, AnEntryOfEitherTlbMapsItsContextOrAllIfItIsGlobal) {
  for (uint64_t* entry : {&itlb_[0], &dtlb_[126]}) {
    const auto with = [&](uint64_t tag, uint64_t tte) {
      entry[0] = tag;
      entry[1] = tte;
      return translate();
    };
    EXPECT_EQ(with(kPage | 5, kValid | 0x4000), 0x4000);
    EXPECT_EQ(with(kPage | 5, kValid | kUsed | kUsed >> 1), kUsed >> 1);
    EXPECT_EQ(with(kPage | 6, kValid | 0x4001), 0x4000);
    EXPECT_EQ(with((kPage - 0x3fe000) | 5, kValid | kFourMegabytes | 0x802000), 0xbfe000);
    EXPECT_EQ(with(kPage | 6, kValid | 0x4000), VPMU_SPARC_NOT_MAPPED);
    EXPECT_EQ(with((kPage - 0x2000) | 5, kValid | 0x4000), VPMU_SPARC_NOT_MAPPED);
    EXPECT_EQ(with(kPage | 5, 0x4000), VPMU_SPARC_NOT_MAPPED);
  }
}

TEST_F(Mmu, AProgramsPageMayBeInATsbWithAPhysicalOrAVirtualAddress) {
  put_in_tsb(kPage >> 22, kValid | 0x6000);
  EXPECT_EQ(translate(), 0x6000);

  mmu_.tsb = 0x4000'0000 | 1;  // Two pages.
  EXPECT_EQ(translate(), VPMU_SPARC_NOT_MAPPED);
  dtlb_[0] = 0x4000'2000;
  dtlb_[1] = kValid | kTsbRam;
  EXPECT_EQ(translate(), 0x6000);
}

TEST_F(Mmu, ATsbEntryMustBeValidAndMatchAndBeAProgramsOnSun4u) {
  put_in_tsb(kPage >> 22, 0x6000);
  EXPECT_EQ(translate(), VPMU_SPARC_NOT_MAPPED);
  put_in_tsb((kPage >> 22) + 1, kValid | 0x6000);
  EXPECT_EQ(translate(), VPMU_SPARC_NOT_MAPPED);
  put_in_tsb(kPage >> 22, kValid | 0x6000);
  mmu_.context = 0;
  EXPECT_EQ(translate(), VPMU_SPARC_NOT_MAPPED);
  mmu_.context = 5;
  mmu_.ram = nullptr;
  EXPECT_EQ(translate(), VPMU_SPARC_NOT_MAPPED);
}

}  // namespace
