// SPDX-License-Identifier: MIT
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "host/profiler.h"

namespace vpmuctl {

// The reader's end of one CPU's ring.
class RingReader {
 public:
  // The ring must just have been emptied.  Throws if its version or size is not ours.
  explicit RingReader(MappedRing ring);

  uint32_t cpu() const { return ring_.cpu; }
  size_t capacity() const { return ring_.words.size(); }

  // Copies the unread records to the start of `buffer`, which has room for capacity() words.
  std::span<const uint64_t> peek(std::span<uint64_t> buffer) const;
  // Gives their room back to the sampler.
  void consume(size_t words);

 private:
  MappedRing ring_;
  uint32_t tail_;  // Our own copy: the header's belongs to the next owner if our lease lapses.
};

}  // namespace vpmuctl
