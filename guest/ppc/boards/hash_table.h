// SPDX-License-Identifier: MIT
// A 64-bit server CPU always translates in user mode. This maps the image at its own address.
#pragma once

#include <stdint.h>

enum { MAPPED_PAGES = 64 };

// In segment 0 with VSID 0, a page's number is its hash, and so the number of its group of eight
// entries. `store` puts an entry in the table.
static inline void map_image(void (*store)(uint64_t index, uint64_t high, uint64_t low)) {
  enum { VALID = 1, REFERENCED_CHANGED = 0x180, COHERENT = 0x10, READ_WRITE = 2 };
  const uint64_t segment_valid = 0x08000000;
  for (uint64_t page = 0; page < MAPPED_PAGES; ++page) {
    store(8 * page, VALID, page << 12 | REFERENCED_CHANGED | COHERENT | READ_WRITE);
  }
  __asm__ volatile("slbmte %0, %1; isync" : : "r"(0), "r"(segment_valid) : "memory");
}
