// SPDX-License-Identifier: MIT
#pragma once

#include <cstdint>
#include <string>

#include "profile/usage.h"

namespace vpmuctl {

// Since the server started.
struct ProfileCounts {
  uint64_t served = 0;
  uint64_t busy = 0;
  uint64_t abandoned = 0;
  uint64_t refused = 0;
  // In the profiles that were served.
  uint64_t counter_samples = 0;
  uint64_t timer_samples = 0;
  uint64_t lost_samples = 0;
};

inline constexpr const char* kMetricsType = "text/plain; version=0.0.4; charset=utf-8";

// In Prometheus's text format.
std::string format_metrics(const Usage& usage, const ProfileCounts& profiles);

}  // namespace vpmuctl
