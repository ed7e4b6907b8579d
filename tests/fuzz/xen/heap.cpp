// SPDX-License-Identifier: MIT
#include "xen/heap.h"

#include <algorithm>

#include "input.h"

namespace fuzz {

Heap::~Heap() { std::for_each(allocations_.begin(), allocations_.end(), free); }

void* Heap::allocate(size_t size) {
  if (room == 0) {
    return nullptr;
  }
  --room;
  return *allocations_.insert(calloc(1, size)).first;
}

void Heap::release(void* memory) {
  allocations_.erase(memory);
  free(memory);
}

void* Heap::allocate_pages(unsigned order) {
  auto* bytes = static_cast<char*>(allocate(PAGE_SIZE << order));
  if (bytes != nullptr) {
    blocks_[virt_to_mfn(bytes)] = {bytes, std::vector<page_info>(1U << order)};
  }
  return bytes;
}

void Heap::release_pages(void* pages, unsigned order) {
  std::vector<page_info>& infos = blocks_.at(virt_to_mfn(pages)).pages;
  require(infos.size() == 1U << order, "pages are freed as they were allocated");
  for (page_info& info : infos) {
    require(info.count_info == 0 && !mapped_.contains(&info), "no page is freed while in use");
  }
  blocks_.erase(virt_to_mfn(pages));
  release(pages);
}

page_info* Heap::info_of(const void* pages) { return blocks_.at(virt_to_mfn(pages)).pages.data(); }

void* Heap::map(uint64_t first_frame, unsigned index) {
  Block& block = blocks_.at(first_frame);
  page_info& info = block.pages.at(index);
  require((info.count_info++ & PGC_count_mask) != 0, "a ring that is offered can be mapped");
  mapped_.insert(&info);
  return block.bytes + index * PAGE_SIZE;
}

void Heap::unmap_all() {
  for (page_info* info : mapped_) {
    --info->count_info;
  }
  mapped_.clear();
}

}  // namespace fuzz
