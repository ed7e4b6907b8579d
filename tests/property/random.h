// SPDX-License-Identifier: MIT
#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>

namespace property {

// SplitMix64. The standard distributions differ between libraries, so a seed would not carry over.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  uint64_t bits() {
    uint64_t mixed = state_ += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
    return mixed ^ mixed >> 31;
  }

  unsigned below(uint64_t limit) { return static_cast<unsigned>((bits() >> 32) * limit >> 32); }
  unsigned between(unsigned least, unsigned most) { return least + below(most - least + 1); }
  bool one_in(unsigned times) { return below(times) == 0; }

  // Each bit is set one time in eight.
  uint64_t few_bits() {
    const uint64_t half = bits();
    const uint64_t quarter = half & bits();
    return quarter & bits();
  }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

  template <class Range>
  auto& element(Range& range) {
    return range[below(std::size(range))];
  }

  // A counter's value, most often a few events short of a carry.
  uint64_t count() {
    const uint64_t carry = pick<uint64_t>({0, 0, 1U << 31, 1U << 31, 1ULL << 32, bits() << 31});
    return one_in(8) ? bits() : carry - below(one_in(2) ? 4 : 40);
  }

 private:
  uint64_t state_;
};

}  // namespace property
