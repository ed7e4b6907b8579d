// SPDX-License-Identifier: MIT
// A 64-bit server CPU always translates in user mode. This maps the image at its own address.
#pragma once

#include <cstdint>

namespace guest {

constexpr unsigned kMappedPages = 64;

// In segment 0 with VSID 0, a page's number is its hash, and so the number of its group of eight
// entries. `store` puts an entry in the table.
inline void map_image(void (*store)(uint64_t index, uint64_t high, uint64_t low)) {
  constexpr unsigned kValid = 1, kReferencedChanged = 0x180, kCoherent = 0x10, kReadWrite = 2;
  const uint64_t segment_valid = 0x08000000;
  for (uint64_t page = 0; page < kMappedPages; ++page) {
    store(8 * page, kValid, page << 12 | kReferencedChanged | kCoherent | kReadWrite);
  }
  asm volatile("slbmte %0, %1; isync" : : "r"(0), "r"(segment_valid) : "memory");
}

}  // namespace guest
