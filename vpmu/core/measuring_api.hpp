// SPDX-License-Identifier: MIT
// The calls of <vpmu/measuring.h>, for any bank. Each bank's measure.cpp defines the C functions
// as calls of these. They are static, so that each is compiled as a part of its caller.
#pragma once

#include "core/call.hpp"
#include "core/model.hpp"

namespace vpmu::api {

template <CpuModel Cpu>
static unsigned cpu_timer(Cpu& cpu) {
  const CpuCall call("vpmu_cpu_timer", cpu);
  return to_c(cpu.timer());
}

template <CpuModel Cpu>
static void sampler_start(Cpu& cpu, const vpmu_sampling& sampling, vpmu_ring& ring, uint64_t* words,
                          uint32_t nr_words) {
  constexpr const char* kName = "vpmu_sampler_start";
  const CpuCall call(kName, cpu);
  if constexpr (kAssertions) {
    require(cpu.check_event(sampling.event, sampling.modes) == VPMU_OK &&
                Period::check(sampling) == VPMU_OK,
            kName, "the sampling does not pass vpmu_*_check_sampling");
    require(nr_words >= 256 && size(nr_words) == 1, kName,
            "the ring's size is not a power of two of at least 256");
  }
  const Period period(sampling, sampling.event == Cpu::kCycles, cpu.clock_hz());
  cpu.start_sampler(cpu.config(sampling.event, sampling.modes),
                    {sampling, period, RingWriter(ring, words, nr_words)});
}

template <CpuModel Cpu>
static void sampler_suspend(Cpu& cpu, bool suspended) {
  const CpuCall call("vpmu_sampler_suspend", cpu);
  cpu.suspend_sampler(suspended);
}

template <CpuModel Cpu>
static void sampler_stop(Cpu& cpu) {
  const CpuCall call("vpmu_sampler_stop", cpu);
  cpu.stop_sampler();
}

template <CpuModel Cpu>
static void sampler_record(Cpu& cpu, const vpmu_sample& sample) {
  constexpr const char* kName = "vpmu_sampler_record";
  const CpuCall call(kName, cpu);
  require(cpu.sampling(), kName, "the sampler is not started");
  require(sample.frames[0] + sample.frames[1] + sample.frames[2] <= VPMU_MAX_FRAMES, kName,
          "the sample has more than VPMU_MAX_FRAMES addresses");
  cpu.record(sample);
}

template <CpuModel Cpu>
static void sampler_get_stats(const Cpu& cpu, vpmu_sampler_stats& stats) {
  const CpuCall call("vpmu_sampler_get_stats", cpu);
  stats = cpu.sampler_stats();
}

template <CpuModel Cpu>
static void usage_start(Cpu& cpu) {
  const CpuCall call("vpmu_usage_start", cpu);
  constexpr Mask kGuest = bit(VPMU_MODE_KERNEL) | bit(VPMU_MODE_USER);
  const Config instructions = cpu.config(Cpu::kInstructions, kGuest);
  cpu.start_usage(cpu.config(Cpu::kCycles, kGuest),
                  cpu.can_count(Cpu::kInstructions) ? &instructions : nullptr);
}

template <CpuModel Cpu>
static void usage_stop(Cpu& cpu, vpmu_usage& totals) {
  const CpuCall call("vpmu_usage_stop", cpu);
  cpu.stop_usage(totals);
}

template <CpuModel Cpu>
static void alarm_start(Cpu& cpu, uint32_t event, uint32_t modes, uint64_t after) {
  constexpr const char* kName = "vpmu_alarm_start";
  const CpuCall call(kName, cpu);
  if constexpr (kAssertions) {
    require(cpu.check_event(event, modes) == VPMU_OK, kName,
            "the event does not pass vpmu_*_check_event");
    require(after != 0 && after <= ones(63), kName, "the count is not from 1 to 2^63 - 1");
  }
  cpu.start_alarm(cpu.config(event, modes), after);
}

template <CpuModel Cpu>
static bool alarm_stop(Cpu& cpu, uint64_t& counted) {
  const CpuCall call("vpmu_alarm_stop", cpu);
  return cpu.stop_alarm(counted);
}

}  // namespace vpmu::api
