// SPDX-License-Identifier: MIT
// Xen's heaps, and the control domain's mappings of the pages that are shared with it.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "shim.h"

namespace fuzz {

class Heap {
 public:
  Heap() = default;
  ~Heap();
  Heap(const Heap&) = delete;
  Heap& operator=(const Heap&) = delete;

  void* allocate(size_t size);
  void release(void* memory);

  void* allocate_pages(unsigned order);
  void release_pages(void* pages, unsigned order);
  page_info* info_of(const void* pages);
  bool has_pages() const { return !blocks_.empty(); }

  // One page of the block that starts at `first_frame`.
  void* map(uint64_t first_frame, unsigned index);
  void unmap_all();

  // How many more allocations succeed.
  size_t room = SIZE_MAX;

 private:
  struct Block {
    char* bytes;
    std::vector<page_info> pages;
  };

  std::set<void*> allocations_;
  std::map<uint64_t, Block> blocks_;
  std::multiset<page_info*> mapped_;
};

}  // namespace fuzz
