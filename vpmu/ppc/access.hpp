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

// POWER's aliases of these can be written: by the kernel, and by user mode if PMCC says so.
constexpr bool is_group_a(unsigned name) {
  return name == kMmcr0 || name == kMmcr2 || name == kMmcra || name >= kPmc;
}

// The exception that the access takes, as a VPMU_PPC_* bit, or 0.
inline unsigned refusal(const Controls& controls, const Access& access, unsigned name) {
  if ((access.number & kPrivileged) != 0) {
    return access.user ? VPMU_PPC_PRIVILEGED : 0;
  }
  if (!access.user) {
    return access.write && !(controls.is(Family::kPower) && is_group_a(name)) ? VPMU_PPC_ILLEGAL
                                                                              : 0;
  }
  switch (controls.user_access()) {
    case UserAccess::kRead:
      return access.write ? VPMU_PPC_ILLEGAL : 0;
    case UserAccess::kNone:
      return VPMU_PPC_UNAVAILABLE;
    case UserAccess::kFourCounters:
      if (name >= kPmc && has(kFixedCounters, name - kPmc)) {
        return VPMU_PPC_UNAVAILABLE;
      }
      break;
    case UserAccess::kAllCounters:
      break;
  }
  return name == kMmcr1 || (access.write && !is_group_a(name)) ? VPMU_PPC_UNAVAILABLE : 0;
}

// The bits that an allowed access reaches. The rest read as 0, and keep their value.
inline uint64_t reach(const Controls& controls, const Access& access, const Target& target) {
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
