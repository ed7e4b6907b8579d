// SPDX-License-Identifier: MIT
// AArch32's accesses: MRC and MCR, and for the cycle counter MRRC and MCRR.
#include "arm/dispatch.hpp"
#include "core/call.hpp"

using namespace vpmu;
using namespace vpmu::arm;

namespace {

// An AArch32 hypervisor is told 15 for it, and an AArch64 one 31. The architecture leaves a choice
// for such an operand; it is UNDEFINED here.
constexpr bool is_pc(unsigned operand) { return operand % 16 == 15; }

struct Coprocessor {
  static constexpr Width kWidth = Width::k32;
  static constexpr uint32_t kSpace = iss::kOp1.mask();

  static constexpr bool has(RegisterInfo info) { return info.name != Register::kNone; }
  static constexpr uint32_t space_of(RegisterInfo) { return 0; }
  static constexpr bool operand_is_valid(uint32_t syndrome) {
    return !is_pc(iss::kRt.get(syndrome));
  }
};

}  // namespace

unsigned vpmu_arm_cp15_32(vpmu_vcpu* vcpu, uint32_t syndrome, bool user, uint64_t* value) {
  const VcpuCall call(__func__, *vcpu, Needs::kLoaded);
  return dispatch<Coprocessor>(vcpu, syndrome, user, value);
}

unsigned vpmu_arm_cp15_64(vpmu_vcpu* vcpu, uint32_t syndrome, bool user, uint64_t* value) {
  const VcpuCall call(__func__, *vcpu, Needs::kLoaded);
  if (iss::kCrm.get(syndrome) != 9 || iss::kPairOp1.get(syndrome) != 0) {
    return VPMU_ARM_NOT_PMU;
  }
  if (is_v2(vcpu->host()) || is_pc(iss::kRt.get(syndrome)) || is_pc(iss::kPairRt2.get(syndrome))) {
    return VPMU_ARM_UNDEFINED;
  }
  constexpr RegisterInfo kCycles = kRegisters.at[position(13, 0)];
  static_assert(kCycles.name == Register::kCycles);
  const Access access{kCycles, kCycleCounter, iss::kRead.get(syndrome) != 0, user};
  return carry_out(*vcpu, access, Width::k64, *value);
}
