// SPDX-License-Identifier: MIT
#pragma once

#include "arm/pmu.hpp"

// The C API's handles.
struct vpmu_vcpu : vpmu::arm::Pmu {
  using Pmu::Pmu;
};

struct vpmu_cpu : vpmu::Cpu<vpmu::arm::Bank>, vpmu::InPlace {
  explicit vpmu_cpu(const vpmu_arm_host& host) : Cpu(vpmu::arm::slots_of(host)), host(&host) {}

  static constexpr unsigned kCycles = vpmu::arm::event::kCycles;
  static constexpr unsigned kInstructions = vpmu::arm::event::kInstructions;

  uint64_t clock_hz() const { return host->core.clock_hz; }
  bool can_count(unsigned event) const { return vpmu::arm::has_event(*host, event); }
  vpmu_status check_event(unsigned event, unsigned modes) const {
    return vpmu_arm_check_event(host, event, modes);
  }
  vpmu::Config config(unsigned event, unsigned modes) const {
    return vpmu::arm::Bank::host_config(event, modes, host->core.has_el3);
  }
  void turn_off() const { vpmu::arm::turn_off(*host); }

  const vpmu_arm_host* host;
};
