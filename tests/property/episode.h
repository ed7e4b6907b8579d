// SPDX-License-Identifier: MIT
#pragma once

#include <optional>

#include "hypervisor.h"

namespace property {

// Random operations on one random host, from the moment that it boots.
class Episode {
 public:
  explicit Episode(uint64_t seed);

  void operate();

 private:
  // A snapshot, and the reference as it was then.
  struct Saved {
    fake::Snapshot bytes;
    unsigned kind;
    std::unique_ptr<reference::Pmu> reference;
    bool estimated;
  };

  // episode.cpp: what guests and the scheduler do.
  void run(Cpu& cpu);
  void access(Cpu& cpu);
  void take_interrupt(Cpu& cpu);
  void wait(Cpu& cpu);
  void serve_needlessly(Cpu& cpu);
  void world_switch(Cpu& cpu);
  void measure(Cpu& cpu);
  void replug(Cpu& cpu);
  void happen_unserved(Cpu& cpu);
  Event random_event(const Cpu& cpu);

  // management.cpp: what the operator does, to a vCPU that is paused for it.
  template <void (Episode::*kChange)(Vcpu&)>
  void manage(Cpu& cpu);
  void inspect(Vcpu& vcpu);
  void control(Vcpu& vcpu);
  void reassign(Vcpu& vcpu);
  void misassign(Vcpu& vcpu);
  void reset(Vcpu& vcpu);
  void migrate(Vcpu& vcpu);
  void swap_snapshots(Vcpu& vcpu);
  void restore_damaged(Vcpu& vcpu);
  vpmu_policy random_policy(unsigned kind);
  vpmu_status set_policy(Vcpu& vcpu, const vpmu_policy& policy);
  static Saved save(Vcpu& vcpu);
  static void restore(Vcpu& vcpu, const Saved& saved);

  // rotation.cpp
  void rotate_steadily(Cpu& cpu);
  void start_rotating(Vcpu& vcpu);
  void step_aside(Vcpu& vcpu, std::array<uint64_t, VPMU_MAX_COUNTERS>& latest);

  Random random_;
  std::unique_ptr<Board> board_;
  Hypervisor hypervisor_;
  uint64_t pace_;  // The most ticks that a run of events takes.
  Cpu* focus_;
  std::optional<Saved> shelf_;
};

}  // namespace property
