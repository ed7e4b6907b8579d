// SPDX-License-Identifier: MIT
// The C API on SPARC, apart from the sun4v services and call chains.
#include "sparc/pmu.hpp"

// After vpmu_vcpu and vpmu_cpu.
#include "core/vcpu_api.inc"

using namespace vpmu::sparc;

const vpmu_sparc_model* vpmu_sparc_find_model(uint64_t version) { return find_model(version); }

vpmu_status vpmu_sparc_vcpu_init(vpmu_vcpu* vcpu, const vpmu_bank* bank, uint64_t version,
                                 const vpmu_policy* policy) {
  const Model* model = find_model(version);
  if (model == nullptr) {
    return VPMU_ERROR_UNKNOWN_CPU;
  }
  const vpmu_status status = portable::check(*policy, *bank, VPMU_SPARC_COUNTERS);
  if (status == VPMU_OK) {
    new (vcpu) vpmu_vcpu(*model, *bank, *policy, reinterpret_cast<Estimate*>(vcpu + 1));
  }
  return status;
}

unsigned vpmu_sparc_read(vpmu_vcpu* vcpu, unsigned number, bool user, uint64_t* value) {
  return to_c(vcpu->access(number, /*write=*/false, user, *value));
}

unsigned vpmu_sparc_write(vpmu_vcpu* vcpu, unsigned number, bool user, uint64_t value) {
  return to_c(vcpu->access(number, /*write=*/true, user, value));
}

unsigned vpmu_sparc_interrupt_posted(vpmu_vcpu* vcpu) { return to_c(vcpu->interrupt_posted()); }
