// SPDX-License-Identifier: MIT
#include "library/guest_memory.h"

#include <linux/perf_event.h>

namespace fuzz {

GuestMemory::GuestMemory(Input& in, unsigned word_size, std::initializer_list<uint32_t> known)
    : in_(in),
      word_size_(word_size),
      base_(in.one_of<uint64_t>({0x10000, 0xffffff00, 0xffff800000010000, ~uint64_t{0xff}, 0})),
      pattern_(1 + in.below(32)) {
  for (Word& word : pattern_) {
    word.kind = static_cast<Word::Kind>(in.below(Word::kKinds));
    if (word.kind == Word::kRelative) {
      word.value = in.mostly(int64_t{4} * in.any<int8_t>());
    } else if (word.kind == Word::kKnown) {
      word.value = in.one_of(known);
    } else if (word.kind == Word::kAny) {
      word.value = in.any<uint32_t>();
    }
  }
}

uint64_t GuestMemory::address() { return in_.mostly(base_ + uint64_t{4} * in_.any<uint8_t>()); }

std::optional<uint32_t> GuestMemory::word_at(uint64_t address) const {
  const Word& word = pattern_[address / 4 % pattern_.size()];
  switch (word.kind) {
    case Word::kUnmapped:
      return std::nullopt;
    case Word::kRelative:
      return address + word.value;
    case Word::kHighHalf:
      return address >> 32;
    default:
      return word.value;
  }
}

bool GuestMemory::read(void* context, uint64_t address, uint64_t* word) {
  auto& memory = *static_cast<GuestMemory*>(context);
  require(memory.reads_left_-- != 0, "a walk is bounded");
  require(address % memory.word_size_ == 0, "a walk reads aligned words");
  const auto low = memory.word_at(address);
  const auto high = memory.word_size_ == 8 ? memory.word_at(address + 4) : 0;
  if (low && high) {
    *word = uint64_t{*high} << 32 | *low;
  }
  return low && high;
}

void GuestMemory::check(const Walker& walk) {
  constexpr unsigned kReadsAhead = 600;  // Of the innermost function's instructions.
  constexpr unsigned kReadsPerFrame = 16;
  const unsigned room = in_.below(VPMU_MAX_FRAMES + 1);
  std::vector<uint64_t> addresses(room);
  reads_left_ = kReadsAhead + kReadsPerFrame * room;
  const unsigned depth = walk(read, this, addresses.data(), room);
  require(depth <= room, "a walk keeps to its room");
  for (const uint64_t address : std::span(addresses).first(depth)) {
    require(address < PERF_CONTEXT_MAX, "no frame passes for one of perf's context markers");
  }
}

}  // namespace fuzz
