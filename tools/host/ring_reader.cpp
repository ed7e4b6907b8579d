// SPDX-License-Identifier: MIT
#include "host/ring_reader.h"

#include <vpmu/ring.h>

#include <algorithm>
#include <atomic>
#include <bit>

#include "base/error.h"

namespace vpmuctl {

RingReader::RingReader(MappedRing ring) : ring_(std::move(ring)), tail_(ring_.header->tail) {
  const vpmu_ring& header = *ring_.header;
  if (header.version != VPMU_RING_VERSION) {
    throw Error(Status::kAbiVersion, "the sample rings are version {}, and this vpmuctl reads {}",
                header.version, VPMU_RING_VERSION);
  }
  if (!std::has_single_bit(header.words) || header.words > ring_.words.size()) {
    throw Error(Status::kFailed, "CPU {}'s sample ring claims {} words, in room for {}", cpu(),
                header.words, ring_.words.size());
  }
  ring_.words = ring_.words.first(header.words);
}

std::span<const uint64_t> RingReader::peek(std::vector<uint64_t>& buffer) const {
  buffer.resize(std::max(buffer.size(), capacity()));
  const uint32_t head = std::atomic_ref(ring_.header->head).load(std::memory_order_acquire);
  // More than fits means that the ring has been emptied for another owner, which our caller sees.
  const size_t count = std::min<size_t>(head - tail_, capacity());
  const size_t start = tail_ % capacity();
  const size_t before_end = std::min(count, capacity() - start);
  std::copy_n(ring_.words.data() + start, before_end, buffer.data());
  std::copy_n(ring_.words.data(), count - before_end, buffer.data() + before_end);
  return std::span(buffer).first(count);
}

void RingReader::consume(size_t words) {
  tail_ += words;
  std::atomic_ref(ring_.header->tail).store(tail_, std::memory_order_release);
}

}  // namespace vpmuctl
