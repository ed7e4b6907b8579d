// SPDX-License-Identifier: MIT
// Lands an event at every step of an operation, where a step is an access to the hardware.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

namespace fake {

// One run of an operation. It calls step() before the operation, at each access, and after it.
class Trial {
 public:
  explicit Trial(std::optional<unsigned> lands_at) : lands_at_(lands_at) {}

  // `land` returns whether a slot counted the event.
  void step(const std::function<bool()>& land) {
    if (steps++ == lands_at_) {
      counted = land();
    }
  }

  unsigned steps = 0;
  bool counted = false;
  std::vector<uint64_t> outcome;  // All that guests and the host can see afterwards.

 private:
  std::optional<unsigned> lands_at_;
};

// An event that a slot counted must have the outcome of one that came just before the operation, or
// just after it. Unless the operation `may_halt` the slot, a slot that ran before it must count.
inline testing::AssertionResult sweep(const std::function<void(Trial&)>& run, bool may_halt) {
  const auto trial = [&](std::optional<unsigned> lands_at) {
    Trial trial(lands_at);
    run(trial);
    return trial;
  };
  const Trial never = trial({});
  const Trial before = trial(0);
  const Trial after = trial(never.steps - 1);
  for (unsigned step = 1; step + 1 < never.steps; ++step) {
    const Trial inside = trial(step);
    const auto like = [&](const Trial& other) {
      return inside.counted == other.counted && inside.outcome == other.outcome;
    };
    if (!like(before) && !like(after) && !(may_halt && like(never))) {
      return testing::AssertionFailure()
             << "an event at step " << step << (inside.counted ? "" : ", which no slot counts,")
             << " gives\n"
             << testing::PrintToString(inside.outcome) << "\nOne before gives\n"
             << testing::PrintToString(before.outcome) << "\nand one after\n"
             << testing::PrintToString(after.outcome);
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace fake
