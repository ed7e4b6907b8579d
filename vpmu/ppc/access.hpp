// SPDX-License-Identifier: MIT
// Who may read and write each register, and how much of it.
#pragma once

#include "ppc/controls.hpp"

namespace vpmu::ppc {

struct Access {
  unsigned number;
  bool write;
  bool user;
};

// Why an access is not carried out.
enum class Refusal : unsigned {
  kNone = 0,
  kNotPmu = VPMU_PPC_NOT_PMU,
  kIllegal = VPMU_PPC_ILLEGAL,
  kPrivileged = VPMU_PPC_PRIVILEGED,
  kUnavailable = VPMU_PPC_UNAVAILABLE,
};

// POWER's aliases of these can be written: by the kernel, and by user mode if PMCC says so.
constexpr bool is_group_a(unsigned name) {
  return name == kMmcr0 || name == kMmcr2 || name == kMmcra || name >= kPmc;
}

inline Refusal refusal(const Controls& controls, const Access& access, unsigned name) {
  if ((access.number & kPrivileged) != 0) {
    return access.user ? Refusal::kPrivileged : Refusal::kNone;
  }
  if (!access.user) {
    return access.write && !(controls.is(Family::kPower) && is_group_a(name)) ? Refusal::kIllegal
                                                                              : Refusal::kNone;
  }
  switch (controls.user_access()) {
    case UserAccess::kRead:
      return access.write ? Refusal::kIllegal : Refusal::kNone;
    case UserAccess::kNone:
      return Refusal::kUnavailable;
    case UserAccess::kFourCounters:
      if (name >= kPmc && has(kFixedCounters, name - kPmc)) {
        return Refusal::kUnavailable;
      }
      break;
    case UserAccess::kAllCounters:
      break;
  }
  return name == kMmcr1 || (access.write && !is_group_a(name)) ? Refusal::kUnavailable
                                                               : Refusal::kNone;
}

// The bits that an allowed access reaches. The rest read as 0, and keep their value.
inline uint64_t reachable_bits(const Controls& controls, const Access& access,
                               const Target& target) {
  if (access.user && controls.is(Family::kPower)) {
    switch (target.name) {
      case kMmcr0:
        return mmcr0::kForUser;
      case kMmcr2:
        return mmcr2::kForUser;
      case kSier:
        return sier::kForUser;
      default:
        break;
    }
  }
  return target.kept;
}

}  // namespace vpmu::ppc
