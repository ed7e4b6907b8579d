// SPDX-License-Identifier: MIT
// The C API on Arm, apart from trapped accesses and the host's own measurements.
#include "arm/handles.hpp"
#include "core/vcpu_api.inc"

using namespace vpmu::arm;

static_assert(sizeof(vpmu_policy) == 136 && sizeof(vpmu_arm_host) == 56);

[[gnu::cold]] vpmu_status vpmu_arm_probe(const vpmu_arm_core* core, vpmu_arm_host* host) {
  return probe(*core, *host);
}

[[gnu::cold]] vpmu_status vpmu_arm_cpu_start(vpmu_cpu* cpu, const vpmu_arm_core* core,
                                             const vpmu_arm_host* host) {
  vpmu_arm_host here;
  if (probe(*core, here) != VPMU_OK || !same_pmu(here, *host)) {
    return VPMU_ERROR_MIXED_CORES;
  }
  new (cpu) vpmu_cpu(*host);
  Bank::turn_on(cpu->slots(), !is_v2(*host));
  return VPMU_OK;
}

uint64_t vpmu_arm_id_aa64dfr0(const vpmu_arm_host* host, uint64_t value) {
  return guest_id_aa64dfr0(*host, value);
}

uint64_t vpmu_arm_id_aa64dfr1(const vpmu_arm_host*, uint64_t) { return kGuestIdAa64dfr1; }

uint32_t vpmu_arm_id_dfr0(const vpmu_arm_host* host, uint32_t value) {
  return guest_id_dfr0(*host, value);
}

uint32_t vpmu_arm_id_dfr1(const vpmu_arm_host*, uint32_t value) { return guest_id_dfr1(value); }

vpmu_status vpmu_arm_check_policy(const vpmu_arm_host* host, const vpmu_policy* policy) {
  return check(*policy, limits(*host));
}

vpmu_status vpmu_arm_check_direct(const vpmu_arm_host* host, const vpmu_policy* policy) {
  return check_direct(*host, *policy);
}

vpmu_status vpmu_arm_vcpu_set_direct(vpmu_vcpu* vcpu, bool direct) {
  const vpmu_status status = direct ? check_direct(vcpu->host(), vcpu->policy()) : VPMU_OK;
  if (status == VPMU_OK) {
    vcpu->set_direct(direct);
  }
  return status;
}

void vpmu_arm_vcpu_set_events(vpmu_vcpu* vcpu, const vpmu_events* open) {
  vcpu->set_open_events(*open);
}

bool vpmu_arm_vcpu_dormant(const vpmu_vcpu* vcpu) { return vcpu->dormant(); }

[[gnu::cold]] vpmu_status vpmu_arm_vcpu_init(vpmu_vcpu* vcpu, const vpmu_arm_host* host,
                                             const vpmu_policy* policy) {
  const vpmu_status status = vpmu_arm_check_policy(host, policy);
  if (status == VPMU_OK) {
    new (vcpu) vpmu_vcpu(*host, *policy, reinterpret_cast<Estimate*>(vcpu + 1));
  }
  return status;
}
