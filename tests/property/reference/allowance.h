// SPDX-License-Identifier: MIT
#pragma once

#include <algorithm>

#include "vpmu/vpmu.h"

namespace property::reference {

// The limit on a guest's interrupts, as two buckets of credit that the real limit lies between.
// Both hold one interrupt and a sixty-fourth of the rate. One fills at the rate, and the other
// more slowly by that sixty-fourth and a margin for rounding.
class Allowance {
 public:
  Allowance() = default;
  Allowance(const vpmu_policy& policy, int64_t clock_hz)
      : rate_(policy.max_irq_rate != 0 ? policy.max_irq_rate : VPMU_DEFAULT_IRQ_RATE),
        price_(clock_hz * kParts),
        full_((1 + rate_ / 64) * price_),
        most_(full_),
        least_(full_) {}

  // The guest has run, or waited of its own accord.
  void earn(int64_t ticks) {
    most_ = std::min(full_, most_ + ticks * rate_ * kParts);
    least_ = std::min(full_, least_ + ticks * rate_ * (kParts - kParts / 64 - 1));
  }

  void spend() {
    most_ -= price_;
    least_ -= price_;
  }

  bool may_interrupt() const { return most_ >= price_; }
  bool may_delay() const { return least_ < price_; }

 private:
  static constexpr int64_t kParts = 512;

  int64_t rate_ = 0;
  int64_t price_ = 0;
  int64_t full_ = 0;
  int64_t most_ = 0;
  int64_t least_ = 0;
};

}  // namespace property::reference
