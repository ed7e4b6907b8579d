// SPDX-License-Identifier: MIT
#pragma once

#include <stdint.h>

namespace vpmu {

// Time that passes only while it is started.
class Stopwatch {
 public:
  bool started() const { return started_; }
  uint64_t read(uint64_t now) const { return started_ ? now - ticks_ : ticks_; }

  void set_started(bool started, uint64_t now) {
    if (started != started_) {
      ticks_ = now - ticks_;
      started_ = started;
    }
  }

 private:
  uint64_t ticks_ = 0;  // The reading while stopped, the origin while started.
  bool started_ = false;
};

}  // namespace vpmu
