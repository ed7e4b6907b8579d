// SPDX-License-Identifier: MIT
// AArch64's accesses: MRS and MSR.
#include "arm/dispatch.hpp"
#include "core/call.hpp"

using namespace vpmu;
using namespace vpmu::arm;

namespace {

struct SystemRegisters {
  static constexpr Width kWidth = Width::k64;
  static constexpr uint32_t kSpace = iss::kOp0.mask() | iss::kOp1.mask();

  static constexpr bool has(RegisterInfo info) { return info.op1 != op1::kAArch32Only; }
  static constexpr uint32_t space_of(RegisterInfo info) {
    return iss::kOp0.make(3) | iss::kOp1.make(info.op1);
  }
  static constexpr bool operand_is_valid(uint32_t) { return true; }
};

}  // namespace

unsigned vpmu_arm_sysreg(vpmu_vcpu* vcpu, uint32_t syndrome, bool user, uint64_t* value) {
  const VcpuCall call(__func__, *vcpu, Needs::kLoaded);
  return dispatch<SystemRegisters>(vcpu, syndrome, user, value);
}

unsigned vpmu_arm_sysreg_el1(vpmu_vcpu* vcpu, uint32_t syndrome, uint64_t* value) {
  const VcpuCall call(__func__, *vcpu, Needs::kLoaded);
  return from_kernel<SystemRegisters>(vcpu, syndrome, value);
}

[[gnu::flatten]] unsigned vpmu_arm_overflow(vpmu_vcpu* vcpu) {
  const VcpuCall call(__func__, *vcpu, Needs::kLoaded);
  return vcpu->overflow_pending() ? to_c(vcpu->interrupt()) : VPMU_ARM_NOT_PMU;
}
