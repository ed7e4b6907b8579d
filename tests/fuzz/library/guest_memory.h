// SPDX-License-Identifier: MIT
// A guest's memory for stack walks. A short pattern of 32-bit words repeats over the whole address
// space, and a word may be relative to its own address, so chains can be endless.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "input.h"
#include "vpmu/vpmu.h"

namespace fuzz {

class GuestMemory {
 public:
  using Walker = std::function<unsigned(vpmu_stack_reader*, void*, uint64_t*, unsigned)>;

  // The walker reads `word_size` bytes at a time, and gives a meaning to the words in `known`.
  GuestMemory(Input& in, unsigned word_size, std::initializer_list<uint32_t> known);

  // For a register that a walk starts from.
  uint64_t address();

  // Requires that the walk is bounded, reads aligned words, and finds only what could be code.
  void check(const Walker& walk);

 private:
  struct Word {
    enum Kind { kZero, kRelative, kKnown, kHighHalf, kAny, kUnmapped, kKinds } kind;
    uint32_t value;
  };

  static bool read(void* context, uint64_t address, uint64_t* word);
  std::optional<uint32_t> word_at(uint64_t address) const;

  Input& in_;
  unsigned word_size_;
  uint64_t base_;
  std::vector<Word> pattern_;
  unsigned reads_left_ = 0;
};

}  // namespace fuzz
