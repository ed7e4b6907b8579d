// SPDX-License-Identifier: MIT
// Decodes a trapped access, checks that the guest may make it, and carries it out.
#pragma once

#include "arm/handles.hpp"

namespace vpmu::arm {

// ESR_EL2.ISS. MRS, MSR, MRC and MCR share a layout; MRRC and MCRR have their own opc1.
namespace iss {
constexpr Field kOp0{21, 20};
constexpr Field kOp2{19, 17};
constexpr Field kOp1{16, 14};
constexpr Field kCrn{13, 10};
constexpr Field kRt{9, 5};
constexpr Field kCrm{4, 1};
constexpr Field kRead{0, 0};
static_assert(disjoint(kOp0.mask(), kOp2.mask(), kOp1.mask(), kCrn.mask(), kRt.mask(), kCrm.mask(),
                       kRead.mask()));
constexpr Field kPairOp1{19, 16};
constexpr Field kPairRt2{14, 10};
}  // namespace iss

struct Access {
  RegisterInfo info;
  unsigned index;  // The counter, for PMEVCNTR<n> and PMEVTYPER<n>.
  bool read;
  bool user;
};

constexpr Access decode(uint32_t syndrome, bool user) {
  const unsigned crn = iss::kCrn.get(syndrome);
  const unsigned crm = iss::kCrm.get(syndrome);
  Access access{{}, position(crm, iss::kOp2.get(syndrome)), iss::kRead.get(syndrome) != 0, user};
  if (crn == 14 && crm >= 8) {
    access.info = crm < 12 ? kCountInfo : kTypeInfo;
  } else if (crn == 9 && crm >= 12) {
    access.info = kRegisters.at[access.index];
  }
  return access;
}

// Also turns PMSELR into the access's index. The architecture leaves a choice for a counter that
// the guest lacks; it is UNDEFINED here, as it must be with fine-grained traps.
inline bool exists(const Pmu& pmu, Access& access) {
  switch (access.info.name) {
    case Register::kSelectedCount:
      access.index = pmu.selected();
      return has(pmu.present() & ~bit(kCycleCounter), access.index);
    case Register::kSelectedType:
      access.index = pmu.selected();
      return has(pmu.present(), access.index);
    case Register::kCount:
      return has(pmu.numbered() & ~bit(kCycleCounter), access.index);
    case Register::kType:
      return has(pmu.numbered(), access.index);
    case Register::kEvents2:
    case Register::kEvents3:
      return pmu.host().guest_version >= version::kV3p1;
    case Register::kMachine:
      return pmu.host().guest_version >= version::kV3p4;
    default:
      return true;
  }
}

// 0 if the access may go ahead.
inline unsigned refusal(const Pmu& pmu, Access& access) {
  const uint8_t who = access.read ? access.info.read : access.info.write;
  if (who == access::kNobody || !exists(pmu, access)) [[unlikely]] {
    return VPMU_ARM_UNDEFINED;
  }
  if (access.user && who != access::kAnyone && (who & pmu.user_enable()) == 0) [[unlikely]] {
    return who == access::kKernel ? VPMU_ARM_UNDEFINED : VPMU_ARM_FORBIDDEN;
  }
  return 0;
}

enum class Width { k32, k64 };

constexpr uint64_t moved(Width width) { return ones(width == Width::k32 ? 32 : 64); }

constexpr bool is_count(Register name) {
  return name == Register::kCount || name == Register::kSelectedCount || name == Register::kCycles;
}

// For an access to a count that exists().
constexpr unsigned counter_of(const Access& access) {
  return access.info.name == Register::kCycles ? kCycleCounter : access.index;
}

// The guest may make the access, overflows have been collected, and a counter that it writes is
// held.
inline void perform(Pmu& pmu, const Access& access, Width width, uint64_t& value) {
  pmu.core().count_trap();
  const Register name = access.info.name;
  if (access.read) {
    value = pmu.read(name, access.index) & moved(width);
  } else {
    // A 32-bit write leaves the high half of a 64-bit counter as it is.
    const uint64_t kept = width == Width::k32 ? pmu.read(name, access.index) & ~moved(width) : 0;
    pmu.write(name, access.index, kept | (value & moved(width)), access.user);
  }
}

// The same in direct mode, where it collects them itself.
inline void perform_direct(DirectPmu& pmu, const Access& access, Width width, uint64_t& value) {
  if (access.info.name == Register::kIncrement) {
    pmu.core().count_trap();
    return pmu.increment_through(static_cast<Mask>(value), access.user);
  }
  if (!DirectPmu::kept_in_model(access.info.name)) {
    pmu.save_hardware();
    perform(pmu, access, width, value);
    return pmu.restore_hardware();
  }
  pmu.core().count_trap();
  if (access.read) {
    value = pmu.read_through(access.info.name, access.index) & moved(width);
  } else {
    pmu.write_through(access.info.name, access.index, value & moved(width));
  }
}

[[gnu::noinline]] inline unsigned carry_out(DirectPmu& pmu, Access access, Width width,
                                            uint64_t& value) {
  if (pmu.in_hardware()) {
    pmu.read_access_state();
  }
  if (const unsigned refused = refusal(pmu, access); refused != 0) {
    return refused;
  }
  if (pmu.in_hardware()) {
    perform_direct(pmu, access, width, value);
  } else {
    GuestCounters<Bank>& counters = pmu.core().counters();
    counters.collect_overflows();
    if (!access.read && is_count(access.info.name)) {
      counters.hold(bit(counter_of(access)));
    }
    perform(pmu, access, width, value);
    counters.release();
  }
  return to_c(pmu.core().take_work());
}

}  // namespace vpmu::arm
