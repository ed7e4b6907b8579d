// SPDX-License-Identifier: MIT
// Checks and reads a vpmu_policy.
#pragma once

#include "vpmu/counting.h"

namespace vpmu {

struct PolicyLimits {
  unsigned virtual_counters;
  unsigned physical_counters;
  unsigned max_event;
};

constexpr vpmu_status check(const vpmu_policy& policy, const PolicyLimits& limits) {
  if (policy.counters > limits.virtual_counters || policy.physical > limits.physical_counters) {
    return VPMU_ERROR_TOO_MANY_COUNTERS;
  }
  if (policy.physical > policy.counters || (policy.physical == 0 && policy.counters != 0)) {
    return VPMU_ERROR_BAD_SHARE;
  }
  if (policy.max_irq_rate > VPMU_MAX_IRQ_RATE) {
    return VPMU_ERROR_BAD_RATE;
  }
  if (policy.filter > VPMU_FILTER_ALLOW || policy.nr_events > VPMU_MAX_FILTER_EVENTS) {
    return VPMU_ERROR_BAD_FILTER;
  }
  for (unsigned i = 0; i < policy.nr_events; ++i) {
    if (policy.events[i] > limits.max_event) {
      return VPMU_ERROR_BAD_FILTER;
    }
  }
  return VPMU_OK;
}

constexpr bool allows(const vpmu_policy& policy, unsigned event) {
  for (unsigned i = 0; i < policy.nr_events; ++i) {
    if (policy.events[i] == event) {
      return policy.filter == VPMU_FILTER_ALLOW;
    }
  }
  return policy.filter == VPMU_FILTER_DENY;
}

constexpr uint32_t irq_rate(const vpmu_policy& policy) {
  return policy.max_irq_rate != 0 ? policy.max_irq_rate : VPMU_DEFAULT_IRQ_RATE;
}

}  // namespace vpmu
