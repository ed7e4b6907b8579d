// SPDX-License-Identifier: MIT
// The C API on Arm for the host's own measurements.
#include "arm/pmu.hpp"

using namespace vpmu;
using namespace vpmu::arm;

namespace {

Config config_for(const vpmu_cpu* cpu, unsigned number, unsigned modes) {
  return Bank::host_config(number, modes, cpu->host->core.has_el3);
}

}  // namespace

vpmu_status vpmu_arm_check_event(const vpmu_arm_host* host, uint32_t event, uint32_t modes) {
  if (modes == 0 || modes > VPMU_MODES) {
    return VPMU_ERROR_BAD_MODES;
  }
  return has_event(*host, event) ? VPMU_OK : VPMU_ERROR_NO_SUCH_EVENT;
}

unsigned vpmu_cpu_timer(vpmu_cpu* cpu) { return cpu->timer(); }

// Counter and clock are read in the same order at both ends, so that the cost of that cancels.
uint64_t vpmu_cpu_measure_hz(vpmu_cpu* cpu, uint64_t ticks) {
  Bank::load(kCycleCounter, config_for(cpu, 0, bit(VPMU_MODE_HYPERVISOR)), 0);
  Bank::start(bit(kCycleCounter));
  const uint64_t began = Bank::now();
  const uint64_t first = Bank::read(kCycleCounter);
  uint64_t elapsed = 0;
  while (elapsed <= ticks) {
    elapsed = Bank::now() - began;
  }
  const uint64_t cycles = Bank::read(kCycleCounter) - first;
  Bank::stop(bit(kCycleCounter));
  return cycles * cpu->host->core.clock_hz / elapsed;
}

vpmu_status vpmu_arm_check_sampling(const vpmu_arm_host* host, const vpmu_sampling* sampling) {
  const vpmu_status status = vpmu_arm_check_event(host, sampling->event, sampling->modes);
  return status != VPMU_OK ? status : Period::check(*sampling);
}

void vpmu_sampler_start(vpmu_cpu* cpu, const vpmu_sampling* sampling, vpmu_ring* ring,
                        uint64_t* words, uint32_t nr_words) {
  const Period period(*sampling, sampling->event == event::kCycles, cpu->host->core.clock_hz);
  cpu->start_sampler(config_for(cpu, sampling->event, sampling->modes),
                     {*sampling, period, RingWriter(*ring, words, nr_words)});
}

void vpmu_sampler_suspend(vpmu_cpu* cpu, bool suspended) { cpu->suspend_sampler(suspended); }
void vpmu_sampler_stop(vpmu_cpu* cpu) { cpu->stop_sampler(); }

[[gnu::flatten]] void vpmu_sampler_record(vpmu_cpu* cpu, const vpmu_sample* sample) {
  cpu->record(*sample);
}

void vpmu_sampler_get_stats(const vpmu_cpu* cpu, vpmu_sampler_stats* stats) {
  *stats = cpu->sampler_stats();
}

void vpmu_usage_start(vpmu_cpu* cpu) {
  constexpr Mask kGuest = bit(VPMU_MODE_KERNEL) | bit(VPMU_MODE_USER);
  const Config instructions = config_for(cpu, event::kInstructions, kGuest);
  cpu->start_usage(config_for(cpu, event::kCycles, kGuest),
                   has_event(*cpu->host, event::kInstructions) ? &instructions : nullptr);
}

void vpmu_usage_stop(vpmu_cpu* cpu, vpmu_usage* totals) { cpu->stop_usage(*totals); }

void vpmu_alarm_start(vpmu_cpu* cpu, uint32_t event, uint32_t modes, uint64_t after) {
  cpu->start_alarm(config_for(cpu, event, modes), after);
}

bool vpmu_alarm_stop(vpmu_cpu* cpu, uint64_t* counted) { return cpu->stop_alarm(*counted); }

bool vpmu_vcpu_leaves_room(const vpmu_vcpu* vcpu, uint32_t event) {
  const Mask able = counter_mask(vcpu->host().counters) & Bank::host_slots_for(event);
  return (able & ~vcpu->core().counters().last_slots()) != 0;
}
