// SPDX-License-Identifier: MIT
// The C API on Arm, apart from trapped accesses and the host's own measurements.
#include "arm/handles.hpp"
#include "core/counting_api.hpp"

using namespace vpmu;
using namespace vpmu::arm;

// ---- <vpmu/counting.h>. The operator's calls are cold, so that they are compiled for size.

size_t vpmu_cpu_size() { return sizeof(vpmu_cpu); }
void vpmu_cpu_stop(vpmu_cpu* cpu) { api::cpu_stop(*cpu); }
size_t vpmu_vcpu_size(unsigned counters) { return api::vcpu_size<vpmu_vcpu>(counters); }
bool vpmu_vcpu_line(const vpmu_vcpu* vcpu) { return api::vcpu_line(*vcpu); }
unsigned vpmu_vcpu_resample(vpmu_vcpu* vcpu) { return api::vcpu_resample(*vcpu); }
uint64_t vpmu_vcpu_deadline(const vpmu_vcpu* vcpu) { return api::vcpu_deadline(*vcpu); }
unsigned vpmu_vcpu_timer(vpmu_vcpu* vcpu) { return api::vcpu_timer(*vcpu); }
void vpmu_vcpu_reset(vpmu_vcpu* vcpu) { api::vcpu_reset(*vcpu); }

unsigned vpmu_cpu_interrupt(vpmu_cpu* cpu, vpmu_vcpu* vcpu) {
  return api::cpu_interrupt(*cpu, vcpu);
}

[[gnu::flatten]] unsigned vpmu_vcpu_load(vpmu_vcpu* vcpu, vpmu_cpu* cpu) {
  return api::vcpu_load(*vcpu, *cpu);
}

[[gnu::flatten]] unsigned vpmu_vcpu_unload(vpmu_vcpu* vcpu, bool idle) {
  return api::vcpu_unload(*vcpu, idle);
}

[[gnu::cold]] vpmu_status vpmu_vcpu_set_policy(vpmu_vcpu* vcpu, const vpmu_policy* policy) {
  return api::vcpu_set_policy(*vcpu, *policy);
}

[[gnu::cold]] vpmu_status vpmu_vcpu_control(vpmu_vcpu* vcpu, unsigned actions, uint32_t* mask,
                                            uint64_t values[VPMU_MAX_COUNTERS]) {
  return api::vcpu_control(*vcpu, actions, mask, values);
}

[[gnu::cold]] size_t vpmu_vcpu_save(vpmu_vcpu* vcpu, uint8_t snapshot[VPMU_MAX_SNAPSHOT_SIZE]) {
  return api::vcpu_save(*vcpu, snapshot);
}

[[gnu::cold]] vpmu_status vpmu_vcpu_restore(vpmu_vcpu* vcpu, const uint8_t* snapshot, size_t size) {
  return api::vcpu_restore(*vcpu, snapshot, size);
}

void vpmu_vcpu_get_stats(const vpmu_vcpu* vcpu, vpmu_vcpu_stats* stats) {
  api::vcpu_get_stats(*vcpu, *stats);
}

[[gnu::cold]] vpmu_status vpmu_vcpu_get_counter_stats(vpmu_vcpu* vcpu, unsigned counter,
                                                      vpmu_counter_stats* stats) {
  return api::vcpu_get_counter_stats(*vcpu, counter, *stats);
}

// ---- <vpmu/arm.h>

static_assert(sizeof(vpmu_policy) == 136 && sizeof(vpmu_arm_host) == 56);

[[gnu::cold]] vpmu_status vpmu_arm_probe(const vpmu_arm_core* core, vpmu_arm_host* host) {
  return probe(*core, *host);
}

[[gnu::cold]] vpmu_status vpmu_arm_probe_part(const vpmu_arm_core* core, uint32_t part,
                                              bool has_aarch32, vpmu_arm_host* host) {
  return probe_part(*core, part, has_aarch32, *host);
}

[[gnu::cold]] vpmu_status vpmu_arm_cpu_start(vpmu_cpu* cpu, const vpmu_arm_core* core,
                                             const vpmu_arm_host* host) {
  const vpmu_status status = turn_on(*core, *host);
  if (status == VPMU_OK) {
    api::cpu_start(__func__, cpu, *host);
  }
  return status;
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
  return DirectMode::check_policy(*host, *policy);
}

vpmu_status vpmu_arm_vcpu_set_direct(vpmu_vcpu* vcpu, bool direct) {
  const VcpuCall call(__func__, *vcpu, Needs::kUnloaded);
  const vpmu_status status =
      direct ? DirectMode::check_policy(vcpu->host(), vcpu->policy()) : VPMU_OK;
  if (status == VPMU_OK) {
    vcpu->set_direct(direct);
  }
  return status;
}

void vpmu_arm_vcpu_set_events(vpmu_vcpu* vcpu, const vpmu_events* open) {
  const VcpuCall call(__func__, *vcpu, Needs::kUnloaded);
  vcpu->set_open_events(*open);
  borrow(*vcpu, *open);
}

bool vpmu_arm_vcpu_dormant(const vpmu_vcpu* vcpu) {
  const VcpuCall call(__func__, *vcpu, Needs::kUnloaded);
  return vcpu->dormant();
}

[[gnu::cold]] vpmu_status vpmu_arm_vcpu_init(vpmu_vcpu* vcpu, const vpmu_arm_host* host,
                                             const vpmu_policy* policy) {
  const vpmu_status status = vpmu_arm_check_policy(host, policy);
  if (status == VPMU_OK) {
    api::vcpu_init(__func__, vcpu, *host, *policy);
  }
  return status;
}
