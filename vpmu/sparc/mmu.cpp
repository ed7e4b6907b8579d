// SPDX-License-Identifier: MIT
// Finds a guest's page as its MMU and its miss handler would, and leaves no trace.
#include "core/bits.hpp"
#include "vpmu/sparc.h"

namespace {

using vpmu::Field;

constexpr unsigned kPageBits = 13;
constexpr uint64_t kPageSize = uint64_t{1} << kPageBits;
constexpr Field kTagContext{12, 0};

// A translation table entry, in sun4u's layout. QEMU marks one as used in bit 41.
struct Tte {
  uint64_t bits;

  bool valid() const { return Field{63, 63}.get(bits) != 0; }
  bool global() const { return Field{0, 0}.get(bits) != 0; }
  uint64_t page_mask() const { return -(kPageSize << 3 * Field{62, 61}.get(bits)); }
  uint64_t map(uint64_t address) const {
    return (bits & Field{40, 13}.mask() & page_mask()) | (address & ~page_mask());
  }
};

uint64_t search_tlb(const uint64_t* tlb, uint64_t page, uint32_t context) {
  for (unsigned i = 0; i < VPMU_SPARC_TLB_ENTRIES; ++i, tlb += 2) {
    const Tte tte{tlb[1]};
    if (tte.valid() && ((page ^ tlb[0]) & tte.page_mask()) == 0 &&
        (tte.global() || kTagContext.get(tlb[0]) == context)) {
      return tte.map(page);
    }
  }
  return VPMU_SPARC_NOT_MAPPED;
}

uint64_t big_endian(const uint8_t* bytes) {
  uint64_t value = 0;
  for (unsigned i = 0; i < sizeof value; ++i) {
    value = value << 8 | bytes[i];
  }
  return value;
}

// The TLB soon loses a stack's outer pages, which the guest would reload from its translation
// storage buffer. That has a virtual address on some CPUs and a physical one on others.
uint64_t search_tsb(const vpmu_sparc_mmu& mmu, uint64_t page) {
  constexpr uint64_t kEntrySize = 16;
  const uint64_t entries = uint64_t{512} << Field{2, 0}.get(mmu.tsb);
  const uint64_t address = (mmu.tsb & -kPageSize) + (page >> kPageBits) % entries * kEntrySize;
  const uint64_t tsb_page = address & -kPageSize;
  const uint64_t mapped = search_tlb(mmu.dtlb, tsb_page, 0);
  const uint8_t* ram = mmu.ram(mmu.guest, mapped != VPMU_SPARC_NOT_MAPPED ? mapped : tsb_page);
  if (ram == nullptr) {
    return VPMU_SPARC_NOT_MAPPED;
  }
  const uint8_t* entry = ram + (address - tsb_page);
  const Tte tte{big_endian(entry + 8)};
  const bool matches = (big_endian(entry) & vpmu::ones(48)) == page >> 22;
  return tte.valid() && matches ? tte.map(page) : VPMU_SPARC_NOT_MAPPED;
}

}  // namespace

uint64_t vpmu_sparc_translate(const vpmu_sparc_mmu* mmu, uint64_t page) {
  uint64_t found = search_tlb(mmu->dtlb, page, mmu->context);
  if (found == VPMU_SPARC_NOT_MAPPED) {
    found = search_tlb(mmu->itlb, page, mmu->context);
  }
  if (found == VPMU_SPARC_NOT_MAPPED && mmu->context != 0 && mmu->ram != nullptr) {
    found = search_tsb(*mmu, page);
  }
  return found;
}
