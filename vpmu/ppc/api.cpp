// SPDX-License-Identifier: MIT
// The C API on PowerPC, apart from call chains.
#include "core/counting_api.hpp"
#include "ppc/models.hpp"
#include "ppc/pmu.hpp"

using namespace vpmu;
using namespace vpmu::ppc;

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

// ---- <vpmu/ppc.h>

const vpmu_ppc_model* vpmu_ppc_find_model(uint32_t pvr) { return find_model(pvr); }

vpmu_status vpmu_ppc_vcpu_init(vpmu_vcpu* vcpu, const vpmu_bank* bank, uint32_t pvr,
                               const vpmu_policy* policy) {
  const Model* model = find_model(pvr);
  if (model == nullptr) {
    return VPMU_ERROR_UNKNOWN_CPU;
  }
  const vpmu_status status = portable::check(*policy, *bank, model->counters);
  if (status == VPMU_OK) {
    api::vcpu_init(__func__, vcpu, *bank, *policy, *model);
  }
  return status;
}

bool vpmu_ppc_has_register(const vpmu_ppc_model* model, unsigned number) {
  return find_register(static_cast<const Model&>(*model), number).kept != 0;
}

unsigned vpmu_ppc_read(vpmu_vcpu* vcpu, unsigned number, bool user, uint64_t* value) {
  const VcpuCall call(__func__, *vcpu, Needs::kLoaded);
  return to_c(vcpu->access({.number = number, .write = false, .user = user}, *value));
}

unsigned vpmu_ppc_write(vpmu_vcpu* vcpu, unsigned number, bool user, uint64_t value) {
  const VcpuCall call(__func__, *vcpu, Needs::kLoaded);
  return to_c(vcpu->access({.number = number, .write = true, .user = user}, value));
}

unsigned vpmu_ppc_interrupt_taken(vpmu_vcpu* vcpu) {
  const VcpuCall call(__func__, *vcpu, Needs::kEither);
  return to_c(vcpu->interrupt_taken());
}
