// SPDX-License-Identifier: MIT
// Decodes a trapped access, checks that the guest may make it, and carries it out.
#include "arm/pmu.hpp"

namespace vpmu::arm {
namespace {

// ESR_EL2.ISS. MRS, MSR, MRC and MCR share a layout; MRRC and MCRR have their own opc1.
namespace iss {
constexpr Field kOp0{21, 20};
constexpr Field kOp2{19, 17};
constexpr Field kOp1{16, 14};
constexpr Field kCrn{13, 10};
constexpr Field kCrm{4, 1};
constexpr Field kRead{0, 0};
static_assert(disjoint(kOp0.mask(), kOp2.mask(), kOp1.mask(), kCrn.mask(), kCrm.mask(),
                       kRead.mask()));
constexpr Field kPairOp1{19, 16};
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
bool exists(const Pmu& pmu, Access& access) {
  switch (access.info.name) {
    case Register::kSelectedCount:
      access.index = pmu.selected();
      [[fallthrough]];
    case Register::kCount:
      return has(pmu.present() & ~bit(kCycleCounter), access.index);
    case Register::kSelectedType:
      access.index = pmu.selected();
      [[fallthrough]];
    case Register::kType:
      return has(pmu.present(), access.index);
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
unsigned refusal(const Pmu& pmu, Access& access) {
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
unsigned perform(Pmu& pmu, const Access& access, Width width, uint64_t& value) {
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

[[gnu::noinline]] unsigned carry_out(Pmu& pmu, Access access, Width width, uint64_t& value) {
  if (const unsigned refused = refusal(pmu, access); refused != 0) {
    return refused;
  }
  pmu.core().counters().collect();
  return perform(pmu, access, width, value);
}

// Any MRS or MSR.
[[gnu::noinline]] unsigned any_sysreg(vpmu_vcpu* vcpu, uint32_t syndrome, bool user,
                                      uint64_t* value) {
  const Access access = decode(syndrome, user);
  if (iss::kOp0.get(syndrome) != 3 || iss::kOp1.get(syndrome) != access.info.op1) {
    return VPMU_ARM_NOT_PMU;
  }
  return carry_out(*vcpu, access, Width::k64, *value);
}

// The same, compiled for one register and direction so that all of the decoding folds away. It
// passes on whatever is out of the ordinary, and so needs no stack frame for it.
template <RegisterInfo kInfo, bool kRead>
[[gnu::flatten]] unsigned one_sysreg(vpmu_vcpu* vcpu, uint32_t syndrome, bool user,
                                     uint64_t* value) {
  constexpr bool kNumbered = kInfo.name == Register::kCount || kInfo.name == Register::kType;
  constexpr uint32_t kChecked =
      iss::kOp0.mask() | iss::kOp1.mask() | iss::kCrn.mask() | iss::kCrm.make(8);
  constexpr uint32_t kExpected = iss::kOp0.make(3) | iss::kOp1.make(kInfo.op1) |
                                 iss::kCrn.make(kNumbered ? 14 : 9) | iss::kCrm.make(8);

  Access access{kInfo, position(iss::kCrm.get(syndrome), iss::kOp2.get(syndrome)), kRead, user};
  if ((syndrome & kChecked) != kExpected || refusal(*vcpu, access) != 0 ||
      !vcpu->core().counters().quiet()) [[unlikely]] {
    return any_sysreg(vcpu, syndrome, user, value);
  }
  return perform(*vcpu, access, Width::k64, *value);
}

// The bits of a syndrome that tell the PMU's registers apart: the low one of CRn, op2, the low
// three of CRm, and the direction. one_sysreg() checks the rest.
constexpr unsigned kKeys = 256;
constexpr unsigned key_of(uint32_t syndrome) {
  return (iss::kCrn.get(syndrome) & 1) << 7 | iss::kOp2.get(syndrome) << 4 | (syndrome & 0xf);
}
constexpr uint32_t syndrome_of(unsigned key) {
  return iss::kCrn.make(has(key, 7) ? 9 : 14) | iss::kOp2.make(key >> 4) | iss::kCrm.make(8) |
         (key & 0xf);
}

struct SysregHandlers {
  decltype(&any_sysreg) at[kKeys];
};

template <unsigned kKey = 0>
constexpr void fill(SysregHandlers& handlers) {
  if constexpr (kKey < kKeys) {
    static_assert(key_of(syndrome_of(kKey)) == kKey);
    constexpr Access kAccess = decode(syndrome_of(kKey), false);
    if constexpr (kAccess.info.op1 == op1::kAArch32Only) {
      handlers.at[kKey] = any_sysreg;
    } else {
      handlers.at[kKey] = one_sysreg<kAccess.info, kAccess.read>;
    }
    fill<kKey + 1>(handlers);
  }
}

constexpr SysregHandlers kSysregHandlers = [] {
  SysregHandlers handlers{};
  fill(handlers);
  return handlers;
}();

}  // namespace
}  // namespace vpmu::arm

using namespace vpmu::arm;

unsigned vpmu_arm_sysreg(vpmu_vcpu* vcpu, uint32_t syndrome, bool user, uint64_t* value) {
  return kSysregHandlers.at[key_of(syndrome)](vcpu, syndrome, user, value);
}

unsigned vpmu_arm_cp15_32(vpmu_vcpu* vcpu, uint32_t syndrome, bool user, uint64_t* value) {
  const Access access = decode(syndrome, user);
  if (access.info.name == Register::kNone || iss::kOp1.get(syndrome) != 0) {
    return VPMU_ARM_NOT_PMU;
  }
  return carry_out(*vcpu, access, Width::k32, *value);
}

unsigned vpmu_arm_cp15_64(vpmu_vcpu* vcpu, uint32_t syndrome, bool user, uint64_t* value) {
  if (iss::kCrm.get(syndrome) != 9 || iss::kPairOp1.get(syndrome) != 0) {
    return VPMU_ARM_NOT_PMU;
  }
  constexpr RegisterInfo kCycles = kRegisters.at[position(13, 0)];
  static_assert(kCycles.name == Register::kCycles);
  const Access access{kCycles, kCycleCounter, iss::kRead.get(syndrome) != 0, user};
  return carry_out(*vcpu, access, Width::k64, *value);
}
