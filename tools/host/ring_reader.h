// SPDX-License-Identifier: MIT
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "host/profiler.h"

struct vpmu_ring;

namespace vpmuctl {

// One CPU's ring, as <vpmu/ring.h> describes it.
struct MappedRing {
  uint32_t cpu = 0;
  vpmu_ring* header = nullptr;
  std::span<const uint64_t> words;
  std::shared_ptr<void> mapping;
};

// A ring in memory that we share with the sampler.
class RingReader final : public SampleRing {
 public:
  // The ring must just have been emptied.  Throws if its version or size is not ours.
  explicit RingReader(MappedRing ring);

  uint32_t cpu() const override { return ring_.cpu; }
  size_t capacity() const override { return ring_.words.size(); }
  std::span<const uint64_t> peek(std::vector<uint64_t>& buffer) const override;
  void consume(size_t words) override;

 private:
  MappedRing ring_;
  uint32_t tail_;  // Our own copy: the header's belongs to the next owner if our lease lapses.
};

}  // namespace vpmuctl
