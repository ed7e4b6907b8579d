// SPDX-License-Identifier: MIT
#pragma once

#include "core/bits.hpp"
#include "vpmu/measuring.h"

namespace vpmu {

// How many events make a sample, and how much time does where there is no counter.
class Period {
 public:
  static constexpr vpmu_status check(const vpmu_sampling& sampling) {
    const bool valid = (sampling.period == 0) != (sampling.frequency == 0) &&
                       sampling.frequency <= VPMU_MAX_FREQUENCY &&
                       sampling.period <= VPMU_MAX_PERIOD;
    return valid ? VPMU_OK : VPMU_ERROR_BAD_PERIOD;
  }

  Period() = default;
  Period(const vpmu_sampling& sampling, bool cycles, uint64_t clock_hz)
      : fixed_(fixed_period(sampling, cycles)),
        events_(fixed_ != 0 ? fixed_ : kFirstGuess),
        least_ticks_(clock_hz / VPMU_MAX_FREQUENCY + 1),
        ticks_(clock_hz / (sampling.frequency != 0 ? sampling.frequency : VPMU_DEFAULT_FREQUENCY)) {
    if (cycles && sampling.cycles_hz != 0) {
      events_ = max(events_, sampling.cycles_hz / VPMU_MAX_FREQUENCY);
      ticks_ = events_ * clock_hz / sampling.cycles_hz;
    }
  }

  uint64_t events() const { return events_; }
  uint64_t ticks() const { return ticks_; }
  uint64_t least_ticks() const { return least_ticks_; }
  bool stretched() const { return fixed_ != 0 && events_ > fixed_; }

  // The last sample came after `counted` events, in `elapsed` ticks.
  void adjust(uint64_t counted, uint64_t elapsed) {
    if (fixed_ == 0) {
      approach(counted, elapsed, ticks_, 1);
    } else if (stretched() || elapsed < least_ticks_ - least_ticks_ / 8) [[unlikely]] {
      approach(counted, elapsed, least_ticks_, fixed_);
    }
  }

 private:
  // Low, since a period can only be corrected when it has ended.
  static constexpr uint64_t kFirstGuess = 16;

  static constexpr uint64_t min(uint64_t a, uint64_t b) { return a < b ? a : b; }
  static constexpr uint64_t max(uint64_t a, uint64_t b) { return a > b ? a : b; }

  // 0 if it has to be found by trial.
  static constexpr uint64_t fixed_period(const vpmu_sampling& sampling, bool cycles) {
    return cycles && sampling.frequency != 0 ? sampling.cycles_hz / sampling.frequency
                                             : sampling.period;
  }

  // Goes half-way to the period that would have taken `target`, and trusts no one burst too far.
  void approach(uint64_t counted, uint64_t elapsed, uint64_t target, uint64_t least) {
    counted = min(counted, VPMU_MAX_PERIOD);
    const uint64_t ideal = min(counted * target / max(elapsed, 1), 16 * counted);
    events_ = max(min((events_ + ideal) / 2, VPMU_MAX_PERIOD), least);
  }

  uint64_t fixed_ = 0;
  uint64_t events_ = 0;
  uint64_t least_ticks_ = 0;
  uint64_t ticks_ = 0;
};

}  // namespace vpmu
