// SPDX-License-Identifier: MIT
// What the state machines share: their clock, and the two simplest kinds of work.
#pragma once

#include "vpmu/control.h"

namespace vpmu {

constexpr uint64_t seconds_after(uint64_t now, uint32_t seconds) {
  constexpr uint64_t kNanosecondsPerSecond = 1'000'000'000;
  return now + seconds * kNanosecondsPerSecond;
}

template <class Work>
constexpr Work refusal(vpmu_status status) {
  Work work{};
  work.status = status;
  return work;
}

template <class Work>
constexpr Work wait_until(uint64_t time) {
  Work work{};
  work.timer = time;
  return work;
}

}  // namespace vpmu
