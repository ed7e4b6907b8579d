// SPDX-License-Identifier: MIT
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

namespace vpmuctl {

// What a set of samples adds up to.
struct Weight {
  // pprof's values are signed.
  static constexpr uint64_t kMaxEvents = std::numeric_limits<int64_t>::max();

  uint64_t samples = 0;
  uint64_t timer = 0;   // Of those samples.
  uint64_t events = 0;  // The sum of their periods, which stops at kMaxEvents.

  Weight& operator+=(const Weight& other) {
    samples += other.samples;
    timer += other.timer;
    events += std::min(other.events, kMaxEvents - events);
    return *this;
  }

  double percent_of(const Weight& whole) const {
    return whole.events == 0
               ? 0
               : 100 * static_cast<double>(events) / static_cast<double>(whole.events);
  }
};

}  // namespace vpmuctl
