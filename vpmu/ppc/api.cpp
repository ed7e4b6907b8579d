// SPDX-License-Identifier: MIT
// The C API on PowerPC, apart from call chains.
#include "ppc/models.hpp"
#include "ppc/pmu.hpp"

// After vpmu_vcpu and vpmu_cpu.
#include "core/vcpu_api.inc"

using namespace vpmu::ppc;

const vpmu_ppc_model* vpmu_ppc_find_model(uint32_t pvr) { return find_model(pvr); }

vpmu_status vpmu_ppc_vcpu_init(vpmu_vcpu* vcpu, const vpmu_bank* bank, uint32_t pvr,
                               const vpmu_policy* policy) {
  const Model* model = find_model(pvr);
  if (model == nullptr) {
    return VPMU_ERROR_UNKNOWN_CPU;
  }
  const vpmu_status status = portable::check(*policy, *bank, model->counters);
  if (status == VPMU_OK) {
    new (vcpu) vpmu_vcpu(*model, *bank, *policy, reinterpret_cast<Estimate*>(vcpu + 1));
  }
  return status;
}

bool vpmu_ppc_has_register(const vpmu_ppc_model* model, unsigned number) {
  return find_register(static_cast<const Model&>(*model), number).kept != 0;
}

unsigned vpmu_ppc_read(vpmu_vcpu* vcpu, unsigned number, bool user, uint64_t* value) {
  return to_c(vcpu->access({.number = number, .write = false, .user = user}, *value));
}

unsigned vpmu_ppc_write(vpmu_vcpu* vcpu, unsigned number, bool user, uint64_t value) {
  return to_c(vcpu->access({.number = number, .write = true, .user = user}, value));
}

unsigned vpmu_ppc_interrupt_taken(vpmu_vcpu* vcpu) { return to_c(vcpu->interrupt_taken()); }
