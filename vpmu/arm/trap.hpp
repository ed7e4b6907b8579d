// SPDX-License-Identifier: MIT
// Decodes a trapped access, checks that the guest may make it, and carries it out.
#pragma once

#include "arm/pmu.hpp"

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

// The guest may make the access, and overflows have been collected.
inline unsigned perform(Pmu& pmu, const Access& access, Width width, uint64_t& value) {
  pmu.core().count_trap();
  const Register name = access.info.name;
  const uint64_t moved = ones(width == Width::k32 ? 32 : 64);
  if (access.read) {
    value = pmu.read(name, access.index) & moved;
  } else {
    // A 32-bit write leaves the high half of a 64-bit counter as it is.
    const uint64_t kept = width == Width::k32 ? pmu.read(name, access.index) & ~moved : 0;
    pmu.write(name, access.index, kept | (value & moved), access.user);
  }
  return pmu.core().settle();
}

[[gnu::noinline]] inline unsigned carry_out(Pmu& pmu, Access access, Width width, uint64_t& value) {
  if (const unsigned refused = refusal(pmu, access); refused != 0) {
    return refused;
  }
  pmu.core().counters().collect();
  return perform(pmu, access, width, value);
}

using Handler = unsigned (*)(vpmu_vcpu* vcpu, uint32_t syndrome, bool user, uint64_t* value);

// How one instruction set reaches single registers.
template <class Set>
concept InstructionSet = requires(uint32_t syndrome, RegisterInfo info) {
  Width{Set::kWidth};
  bool{Set::has(info)};
  // The fields that select a register, apart from CRn, CRm and op2, and what they are for `info`.
  uint32_t{Set::kSpace};
  uint32_t{Set::space_of(info)};
  bool{Set::operand_is_valid(syndrome)};
};

template <InstructionSet Set>
[[gnu::noinline]] unsigned any_register(vpmu_vcpu* vcpu, uint32_t syndrome, bool user,
                                        uint64_t* value) {
  const Access access = decode(syndrome, user);
  if (!Set::has(access.info) || (syndrome & Set::kSpace) != Set::space_of(access.info)) {
    return VPMU_ARM_NOT_PMU;
  }
  return Set::operand_is_valid(syndrome) ? carry_out(*vcpu, access, Set::kWidth, *value)
                                         : VPMU_ARM_UNDEFINED;
}

// The same, compiled for one register and direction so that all of the decoding folds away. It
// passes on whatever is out of the ordinary, and so needs no stack frame for it.
template <InstructionSet Set, RegisterInfo kInfo, bool kRead>
[[gnu::flatten]] unsigned one_register(vpmu_vcpu* vcpu, uint32_t syndrome, bool user,
                                       uint64_t* value) {
  constexpr bool kNumbered = kInfo.name == Register::kCount || kInfo.name == Register::kType;
  constexpr uint32_t kChecked = Set::kSpace | iss::kCrn.mask() | iss::kCrm.make(8);
  constexpr uint32_t kExpected =
      Set::space_of(kInfo) | iss::kCrn.make(kNumbered ? 14 : 9) | iss::kCrm.make(8);

  Access access{kInfo, position(iss::kCrm.get(syndrome), iss::kOp2.get(syndrome)), kRead, user};
  if ((syndrome & kChecked) != kExpected || !Set::operand_is_valid(syndrome) ||
      refusal(*vcpu, access) != 0 || !vcpu->core().counters().quiet()) [[unlikely]] {
    return any_register<Set>(vcpu, syndrome, user, value);
  }
  return perform(*vcpu, access, Set::kWidth, *value);
}

// The bits of a syndrome that tell the PMU's registers apart: the low one of CRn, op2, the low
// three of CRm, and the direction. one_register() checks the rest.
constexpr unsigned kKeys = 256;
constexpr unsigned key_of(uint32_t syndrome) {
  return (iss::kCrn.get(syndrome) & 1) << 7 | iss::kOp2.get(syndrome) << 4 | (syndrome & 0xf);
}
constexpr uint32_t syndrome_of(unsigned key) {
  return iss::kCrn.make(has(key, 7) ? 9 : 14) | iss::kOp2.make(key >> 4) | iss::kCrm.make(8) |
         (key & 0xf);
}

struct Handlers {
  Handler at[kKeys];
};

template <InstructionSet Set, unsigned kKey = 0>
constexpr void fill(Handlers& handlers) {
  if constexpr (kKey < kKeys) {
    static_assert(key_of(syndrome_of(kKey)) == kKey);
    constexpr Access kAccess = decode(syndrome_of(kKey), false);
    if constexpr (Set::has(kAccess.info)) {
      handlers.at[kKey] = one_register<Set, kAccess.info, kAccess.read>;
    } else {
      handlers.at[kKey] = any_register<Set>;
    }
    fill<Set, kKey + 1>(handlers);
  }
}

template <InstructionSet Set>
unsigned dispatch(vpmu_vcpu* vcpu, uint32_t syndrome, bool user, uint64_t* value) {
  static constexpr Handlers kHandlers = [] {
    Handlers handlers{};
    fill<Set>(handlers);
    return handlers;
  }();
  return kHandlers.at[key_of(syndrome)](vcpu, syndrome, user, value);
}

}  // namespace vpmu::arm
