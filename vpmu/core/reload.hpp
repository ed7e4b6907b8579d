// SPDX-License-Identifier: MIT
// The arithmetic that builds a 64-bit counter on a narrower physical one.
//
// The physical counter holds the value's low bits and memory holds the rest. Every point at which
// a virtual counter can overflow is a multiple of the physical range, so the hardware interrupts
// exactly there, and events that arrive before the interrupt is served are already in place.
#pragma once

#include "core/bits.hpp"

namespace vpmu::reload {

// What a physical counter of `width` bits is loaded with.
constexpr uint64_t physical(uint64_t value, unsigned width) { return value & ones(width); }

// The whole value, from the bits in memory and what the physical counter reads now.
constexpr uint64_t join(uint64_t high, uint64_t reading, unsigned width) {
  return high << width | physical(reading, width);
}

// The value one event before its physical counter overflowed.
constexpr uint64_t about_to_carry(uint64_t value, unsigned width) { return value | ones(width); }

// Adds `events` to `value`, and returns how often its low `wrap_bits` overflowed.
constexpr uint64_t advance(uint64_t& value, uint64_t events, unsigned wrap_bits) {
  const uint64_t headroom = ~value & ones(wrap_bits);
  value += events;
  if (events <= headroom) {
    return 0;
  }
  return wrap_bits < 64 ? 1 + ((events - headroom - 1) >> wrap_bits) : 1;
}

// The value from which a 64-bit counter overflows after `events`.
constexpr uint64_t before_overflow(uint64_t events) { return 0 - events; }

// The same for the next period, of a counter that has run `overshoot` past its overflow. The
// overshoot carries over, apart from whole periods, which can no longer interrupt.
constexpr uint64_t next_period(uint64_t overshoot, uint64_t period) {
  return before_overflow(period - overshoot % period);
}

}  // namespace vpmu::reload
