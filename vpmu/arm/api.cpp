// SPDX-License-Identifier: MIT
// The C API on Arm, apart from trapped accesses and the host's own measurements.
#include "arm/pmu.hpp"

using namespace vpmu;
using namespace vpmu::arm;

static_assert(sizeof(vpmu_policy) == 136 && sizeof(vpmu_arm_host) == 56);
static_assert(alignof(vpmu_vcpu) <= alignof(uint64_t) && alignof(Estimate) <= alignof(vpmu_vcpu));

vpmu_status vpmu_arm_probe(const vpmu_arm_core* core, vpmu_arm_host* host) {
  return probe(*core, *host);
}

size_t vpmu_cpu_size() { return sizeof(vpmu_cpu); }

vpmu_status vpmu_arm_cpu_start(vpmu_cpu* cpu, const vpmu_arm_core* core,
                               const vpmu_arm_host* host) {
  vpmu_arm_host here;
  if (probe(*core, here) != VPMU_OK || !same_pmu(here, *host)) {
    return VPMU_ERROR_MIXED_CORES;
  }
  new (cpu) vpmu_cpu(*host);
  Bank::turn_on(cpu->slots(), !is_v2(*host));
  return VPMU_OK;
}

void vpmu_cpu_stop(vpmu_cpu* cpu) {
  cpu->stop_sampler();
  Bank::turn_off();
}

unsigned vpmu_cpu_interrupt(vpmu_cpu* cpu, vpmu_vcpu* vcpu) {
  const unsigned work = vcpu != nullptr ? vcpu->core().interrupt() : 0;
  return work | cpu->interrupt();
}

uint64_t vpmu_arm_id_aa64dfr0(const vpmu_arm_host* host, uint64_t value) {
  return guest_id_aa64dfr0(*host, value);
}

uint32_t vpmu_arm_id_dfr0(const vpmu_arm_host* host, uint32_t value) {
  return guest_id_dfr0(*host, value);
}

vpmu_status vpmu_arm_check_policy(const vpmu_arm_host* host, const vpmu_policy* policy) {
  return check(*policy, {.virtual_counters = kMaxEventCounters,
                         .physical_counters = host->counters,
                         .max_event = host->max_event});
}

// The estimates follow the vCPU, so that a guest pays only for the counters that it has.
size_t vpmu_vcpu_size(unsigned counters) { return sizeof(vpmu_vcpu) + counters * sizeof(Estimate); }

vpmu_status vpmu_arm_vcpu_init(vpmu_vcpu* vcpu, const vpmu_arm_host* host,
                               const vpmu_policy* policy) {
  const vpmu_status status = vpmu_arm_check_policy(host, policy);
  if (status == VPMU_OK) {
    new (vcpu) vpmu_vcpu(*host, *policy, reinterpret_cast<Estimate*>(vcpu + 1));
  }
  return status;
}

bool vpmu_vcpu_line(const vpmu_vcpu* vcpu) { return vcpu->core().line(); }
unsigned vpmu_vcpu_resample(vpmu_vcpu* vcpu) { return vcpu->core().resample(); }
uint64_t vpmu_vcpu_deadline(const vpmu_vcpu* vcpu) { return vcpu->core().deadline(); }
unsigned vpmu_vcpu_timer(vpmu_vcpu* vcpu) { return vcpu->core().timer(); }
unsigned vpmu_vcpu_load(vpmu_vcpu* vcpu, vpmu_cpu* cpu) { return vcpu->load(*cpu); }
unsigned vpmu_vcpu_unload(vpmu_vcpu* vcpu, bool idle) { return vcpu->unload(idle); }
void vpmu_vcpu_reset(vpmu_vcpu* vcpu) { vcpu->reset(); }

vpmu_status vpmu_vcpu_set_policy(vpmu_vcpu* vcpu, const vpmu_policy* policy) {
  const vpmu_status status = vpmu_arm_check_policy(&vcpu->host(), policy);
  if (status != VPMU_OK) {
    return status;
  }
  if (counter_mask(policy->counters) != vcpu->present()) {
    return VPMU_ERROR_COUNT_IS_FIXED;
  }
  vcpu->set_policy(*policy);
  return VPMU_OK;
}

vpmu_status vpmu_vcpu_control(vpmu_vcpu* vcpu, unsigned actions, uint32_t* mask,
                              uint64_t values[VPMU_MAX_COUNTERS]) {
  const auto named_by = [actions](unsigned action, Mask counters) {
    return Each{(actions & action) != 0 ? counters : 0};
  };
  if ((actions & VPMU_CONTROL_WRITE) != 0 && (*mask & ~vcpu->present()) != 0) {
    return VPMU_ERROR_NO_SUCH_COUNTER;
  }
  if ((actions & VPMU_CONTROL_STOP) != 0) {
    vcpu->core().counters().set_stopped(true);
  }
  for (const unsigned index : named_by(VPMU_CONTROL_CLEAR, vcpu->present())) {
    vcpu->write_counter(index, 0);
  }
  for (const unsigned index : named_by(VPMU_CONTROL_WRITE, *mask)) {
    vcpu->write_counter(index, values[index]);
  }
  for (const unsigned index : named_by(VPMU_CONTROL_READ, vcpu->present())) {
    values[index] = vcpu->read_counter(index);
    *mask = vcpu->present();
  }
  if ((actions & VPMU_CONTROL_START) != 0) {
    vcpu->core().counters().set_stopped(false);
  }
  return VPMU_OK;
}

void vpmu_vcpu_get_stats(const vpmu_vcpu* vcpu, vpmu_vcpu_stats* stats) {
  vcpu->core().get_stats(*stats);
}

vpmu_status vpmu_vcpu_get_counter_stats(vpmu_vcpu* vcpu, unsigned counter,
                                        vpmu_counter_stats* stats) {
  if (counter >= VPMU_MAX_COUNTERS || !has(vcpu->present(), counter)) {
    return VPMU_ERROR_NO_SUCH_COUNTER;
  }
  *stats = {};
  stats->event = vcpu->event_of(counter);
  stats->denied = !vcpu->allowed(stats->event);
  vcpu->core().counters().get_stats(counter, *stats);
  return VPMU_OK;
}
