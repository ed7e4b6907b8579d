// SPDX-License-Identifier: MIT
// The C API for the portable bank itself, and the host's own measurements on it.
#include "portable/bank.hpp"

// After vpmu_cpu.
#include "core/measure_api.inc"

void vpmu_bank_cpu_start(vpmu_cpu* cpu, const vpmu_bank* bank) {
  new (cpu) vpmu_cpu(*bank);
  cpu->turn_off();
}

vpmu_status vpmu_bank_check_event(uint32_t event, uint32_t modes) {
  if ((modes & ~bit(VPMU_MODE_HYPERVISOR)) == 0 || modes > VPMU_MODES) {
    return VPMU_ERROR_BAD_MODES;
  }
  return vpmu_cpu::can_count(event) ? VPMU_OK : VPMU_ERROR_NO_SUCH_EVENT;
}

vpmu_status vpmu_bank_check_sampling(const vpmu_sampling* sampling) {
  const vpmu_status status = vpmu_bank_check_event(sampling->event, sampling->modes);
  return status != VPMU_OK ? status : Period::check(*sampling);
}
