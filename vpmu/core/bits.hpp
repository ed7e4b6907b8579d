// SPDX-License-Identifier: MIT
// Sets of counters, and fields of registers.
#pragma once

#include <stdint.h>

namespace vpmu {

// A set of counters: bit n stands for counter n.
using Mask = uint32_t;

constexpr Mask bit(unsigned index) { return Mask{1} << index; }
constexpr bool has(Mask set, unsigned index) { return ((set >> index) & 1) != 0; }
constexpr Mask with(Mask set, unsigned index, bool member) {
  return member ? set | bit(index) : set & ~bit(index);
}

constexpr unsigned size(Mask set) {
  unsigned members = 0;
  for (; set != 0; set &= set - 1) {
    ++members;
  }
  return members;
}

// `set` is not empty.
constexpr unsigned lowest(Mask set) { return static_cast<unsigned>(__builtin_ctz(set)); }
constexpr unsigned highest(Mask set) { return 31 - static_cast<unsigned>(__builtin_clz(set)); }

// `width` is 0 to 64.
constexpr uint64_t ones(unsigned width) {
  return width < 64 ? (uint64_t{1} << width) - 1 : ~uint64_t{0};
}

// for (unsigned index : Each{set}) visits the members, lowest first.
struct Each {
  struct End {};

  Mask rest;

  constexpr Each begin() const { return *this; }
  constexpr End end() const { return {}; }
  constexpr bool operator!=(End) const { return rest != 0; }
  constexpr unsigned operator*() const { return lowest(rest); }
  constexpr void operator++() { rest &= rest - 1; }
};

// Tells the compiler what it can't work out.
constexpr void assume(bool fact) {
  if (!fact) {
    __builtin_unreachable();
  }
}

// Bits `high` down to `low` of a register, as the manuals write them.
struct Field {
  unsigned high;
  unsigned low;

  constexpr uint64_t mask() const { return ones(high - low + 1) << low; }
  constexpr unsigned get(uint64_t reg) const {
    return static_cast<unsigned>((reg & mask()) >> low);
  }
  constexpr uint64_t make(uint64_t value) const { return (value << low) & mask(); }
  constexpr uint64_t replace(uint64_t reg, uint64_t value) const {
    return (reg & ~mask()) | make(value);
  }
};

// For static_assert on a register's layout: no two of the masks share a bit.
template <class... Masks>
constexpr bool disjoint(Masks... masks) {
  uint64_t seen = 0;
  return (((seen & masks) == 0 && (seen |= masks) != 0) && ...);
}

}  // namespace vpmu
