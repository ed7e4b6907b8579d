// SPDX-License-Identifier: MIT
#pragma once

#include <stdint.h>

#include "core/in_place.hpp"

namespace vpmu {

// What one rotating counter misses while it waits for a slot. The missed events are added as time
// passes, at the rate of its latest turn, so the count never has to go backwards.
class Estimate : public InPlace {
 public:
  uint64_t active_ticks() const { return active_; }
  uint64_t measured_ticks() const { return measured_; }

  // Each of the next three accounts for the time since the last, in which the counter was off,
  // on a slot, or waiting for one.
  void add_time_off(uint64_t now) { since_ = now; }

  void add_time_on_slot(uint64_t now, uint64_t value, uint64_t turn_ticks) {
    const uint64_t ticks = elapse(now);
    measured_ += ticks;
    window_ticks_ += ticks;
    window_events_ += (value - mark_) << kFractionBits;
    mark_ = value;
    shrink_window(2 * turn_ticks);
  }

  // Returns the events to add. Until a rate is known, the time stays owed.
  uint64_t add_time_waiting(uint64_t now, uint64_t turn_ticks) {
    owed_ticks_ += elapse(now);
    if (window_ticks_ <= turn_ticks / 16) {
      return 0;
    }
    const uint64_t missed = owed_ticks_ * window_events_ / window_ticks_ + fraction_;
    owed_ticks_ = 0;
    fraction_ = static_cast<uint8_t>(missed);
    return missed >> kFractionBits;
  }

  // The old rate stays usable, but the new turn will outweigh it.
  void begin_turn(uint64_t value, uint64_t turn_ticks) {
    mark_ = value;
    shrink_window(turn_ticks / 4);
  }

  void overwritten(uint64_t value) {
    mark_ = value;
    owed_ticks_ = 0;
  }

  void forget_rate() { window_events_ = window_ticks_ = owed_ticks_ = 0; }

 private:
  // Rare events would otherwise be rounded away.
  static constexpr unsigned kFractionBits = 8;

  uint64_t elapse(uint64_t now) {
    const uint64_t ticks = now - since_;
    since_ = now;
    active_ += ticks;
    return ticks;
  }

  void shrink_window(uint64_t ticks) {
    while (window_ticks_ > ticks) {
      window_ticks_ /= 2;
      window_events_ /= 2;
    }
  }

  uint64_t since_ = 0;
  uint64_t mark_ = 0;  // The counter's value at since_, while it is on a slot.
  uint64_t window_ticks_ = 0;
  uint64_t window_events_ = 0;
  uint64_t owed_ticks_ = 0;
  uint64_t active_ = 0;
  uint64_t measured_ = 0;
  uint8_t fraction_ = 0;
};

}  // namespace vpmu
