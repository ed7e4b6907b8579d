// SPDX-License-Identifier: MIT
// AArch32's accesses: MRC and MCR, and for the cycle counter MRRC and MCRR.
#include "arm/dispatch.hpp"
#include "core/call.hpp"

using namespace vpmu;
using namespace vpmu::arm;

unsigned vpmu_arm_cp15_32(vpmu_vcpu* vcpu, uint32_t syndrome, bool user, uint64_t* value) {
  const VcpuCall call(__func__, *vcpu, Needs::kLoaded);
  return dispatch<AArch32>(vcpu, syndrome, user, value);
}

unsigned vpmu_arm_cp15_64(vpmu_vcpu* vcpu, uint32_t syndrome, bool user, uint64_t* value) {
  const VcpuCall call(__func__, *vcpu, Needs::kLoaded);
  if (iss::kCrm.get(syndrome) != 9 || iss::kPairOp1.get(syndrome) != 0) {
    return VPMU_ARM_NOT_PMU;
  }
  if (is_v2(vcpu->host()) || AArch32::is_pc(iss::kRt.get(syndrome)) ||
      AArch32::is_pc(iss::kPairRt2.get(syndrome))) {
    return VPMU_ARM_UNDEFINED;
  }
  constexpr Access kLowHalf = decode<AArch32>(mrc(9, 13, 0), /*user=*/false);
  static_assert(kLowHalf.rules.counter == Counter::kCycles);
  Access access = kLowHalf;
  access.read = iss::kRead.get(syndrome) != 0;
  access.user = user;
  access.wide = true;
  return to_c(vcpu->serve(access, *value));
}
