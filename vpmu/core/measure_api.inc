// SPDX-License-Identifier: MIT
// The C API's calls for the host's own measurements, which are the same on every bank. One of its
// source files includes this, after it has defined vpmu_cpu.
#include "core/cpu.hpp"

using namespace vpmu;

unsigned vpmu_cpu_timer(vpmu_cpu* cpu) { return to_c(cpu->timer()); }

[[gnu::cold]] void vpmu_sampler_start(vpmu_cpu* cpu, const vpmu_sampling* sampling, vpmu_ring* ring,
                                      uint64_t* words, uint32_t nr_words) {
  const Period period(*sampling, sampling->event == vpmu_cpu::kCycles, cpu->clock_hz());
  cpu->start_sampler(cpu->config(sampling->event, sampling->modes),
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
  const Config instructions = cpu->config(vpmu_cpu::kInstructions, kGuest);
  cpu->start_usage(cpu->config(vpmu_cpu::kCycles, kGuest),
                   cpu->can_count(vpmu_cpu::kInstructions) ? &instructions : nullptr);
}

void vpmu_usage_stop(vpmu_cpu* cpu, vpmu_usage* totals) { cpu->stop_usage(*totals); }

void vpmu_alarm_start(vpmu_cpu* cpu, uint32_t event, uint32_t modes, uint64_t after) {
  cpu->start_alarm(cpu->config(event, modes), after);
}

bool vpmu_alarm_stop(vpmu_cpu* cpu, uint64_t* counted) { return cpu->stop_alarm(*counted); }
