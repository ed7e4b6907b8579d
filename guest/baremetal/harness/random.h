// SPDX-License-Identifier: MIT
// Numbers that look random, and repeat for a seed.
#pragma once

#include <cstdint>
#include <iterator>

namespace guest {

inline uint64_t seed = 1;

inline uint32_t random_word() {
  seed = seed * 6364136223846793005 + 1442695040888963407;
  return seed >> 32;
}

inline uint64_t random_bits() {
  const uint64_t high = random_word();
  return high << 32 | random_word();
}

inline unsigned random_below(unsigned limit) { return (random_word() >> 1) % limit; }
inline bool one_in(unsigned cases) { return random_below(cases) == 0; }

const auto& random_of(const auto& choices) { return choices[random_below(std::size(choices))]; }

}  // namespace guest
