// SPDX-License-Identifier: MIT
#include "host/profiler.h"

#include <vpmu/ring.h>

#include <limits>
#include <random>

namespace vpmuctl {

uint32_t EventSelection::modes() const {
  return (hypervisor ? 1U << VPMU_MODE_HYPERVISOR : 0) | (kernel ? 1U << VPMU_MODE_KERNEL : 0) |
         (user ? 1U << VPMU_MODE_USER : 0);
}

void check_sampling(const SamplingOptions& options) {
  if (options.period > kMaxPeriod) {
    throw Error(Status::kLimit, "a period of {} {} is too large; the most is {}", options.period,
                options.event.name, kMaxPeriod);
  }
  if (options.frequency > kMaxFrequency) {
    throw Error(Status::kLimit, "a frequency of {} Hz is too high; the most is {}",
                options.frequency, kMaxFrequency);
  }
}

void check_break(const EventSelection& event, uint64_t after) {
  if (constexpr uint64_t kMost = std::numeric_limits<int64_t>::max(); after > kMost) {
    throw Error(Status::kLimit, "{} {} are too many; the most is {}", after, event.name, kMost);
  }
}

// Not the pid, which a process in another container may have too.
uint32_t break_owner() {
  static const uint32_t kOwner = std::random_device()() | 1;
  return kOwner;
}

Error break_is_taken() {
  return {Status::kBusy,
          "the domain has a breakpoint already; if its vpmuctl was killed, it lapses within {} "
          "seconds",
          kBreakLeaseSeconds};
}

}  // namespace vpmuctl
