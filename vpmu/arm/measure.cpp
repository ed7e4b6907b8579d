// SPDX-License-Identifier: MIT
// The C API on Arm for the host's own measurements.
#include "arm/handles.hpp"
#include "core/measure_api.inc"

using namespace vpmu::arm;

vpmu_status vpmu_arm_check_event(const vpmu_arm_host* host, uint32_t event, uint32_t modes) {
  if (modes == 0 || modes > VPMU_MODES) {
    return VPMU_ERROR_BAD_MODES;
  }
  return has_event(*host, event) ? VPMU_OK : VPMU_ERROR_NO_SUCH_EVENT;
}

// Counter and clock are read in the same order at both ends, so that the cost of that cancels.
[[gnu::cold]] uint64_t vpmu_cpu_measure_hz(vpmu_cpu* cpu, uint64_t ticks) {
  Bank::load(kCycleCounter, cpu->config(0, bit(VPMU_MODE_HYPERVISOR)), 0);
  Bank::start(bit(kCycleCounter));
  const uint64_t began = Bank::now();
  const uint64_t first = Bank::read(kCycleCounter);
  uint64_t elapsed = 0;
  while (elapsed <= ticks) {
    elapsed = Bank::now() - began;
  }
  const uint64_t cycles = Bank::read(kCycleCounter) - first;
  Bank::stop(bit(kCycleCounter));
  Bank::synchronize();
  return cycles * cpu->host->core.clock_hz / elapsed;
}

vpmu_status vpmu_arm_check_sampling(const vpmu_arm_host* host, const vpmu_sampling* sampling) {
  const vpmu_status status = vpmu_arm_check_event(host, sampling->event, sampling->modes);
  return status != VPMU_OK ? status : Period::check(*sampling);
}

bool vpmu_vcpu_leaves_room(const vpmu_vcpu* vcpu, uint32_t event) {
  const Mask able = counter_mask(vcpu->host().counters) & Bank::host_slots_for(event);
  return !vcpu->direct() && (able & ~vcpu->core().counters().last_slots()) != 0;
}
