// SPDX-License-Identifier: MIT
// The least that a port does: it switches vCPUs, and serves their interrupts and timers.
#pragma once

#include <functional>
#include <vector>

#include "fake_pmu.h"
#include "registers.h"
#include "support.h"

namespace fake {

class Guest;

constexpr vpmu_arm_core core_of(const Part& part) {
  return {kClockHz, part.midr, part.version, part.has_el3};
}

class Cpu {
 public:
  explicit Cpu(const Part& part = {});
  Cpu(const Cpu&) = delete;
  Cpu& operator=(const Cpu&) = delete;

  Pmu& pmu() { return pmu_; }
  const vpmu_arm_host& host() const { return host_; }
  Guest* guest() const { return guest_; }

  // Also makes this the CPU that the library is running on.
  vpmu_cpu* enter();

  // To nothing, if `next` is null. `idle` says why the guest that was running leaves.
  void switch_to(Guest* next, bool idle = false);

  // Every event happens once a tick.
  void run(Level level, uint64_t ticks);
  // One event, in no time.
  void emit(Level level, unsigned event, uint64_t times);

  // Takes the PMU's interrupt, whether or not it is raised. Returns true if it is found stuck.
  bool interrupt();

  // Interrupts and timers wait while this is set.
  bool masked = false;

  // Gets the VPMU_INTERRUPT_* bits of each interrupt, and the level that it interrupted.
  std::function<void(unsigned, Level)> serve_host = [](unsigned, Level) {};

 private:
  void serve();

  Pmu pmu_;
  vpmu_arm_host host_{};
  Storage<vpmu_cpu> state_{vpmu_cpu_size()};
  Guest* guest_ = nullptr;
  Level level_ = Level::kHypervisor;
};

// A vCPU.
class Guest {
 public:
  Guest(Cpu& cpu, const vpmu_policy& policy);
  Guest(Cpu& cpu, unsigned counters) : Guest(cpu, policy_of(counters, counters)) {}
  Guest(const Guest&) = delete;
  Guest& operator=(const Guest&) = delete;

  vpmu_vcpu* state() { return state_.get(); }

  // Returns 0, or why the access was not carried out.
  unsigned access(Register reg, bool read, Level level, uint64_t& value);
  // From the kernel. They throw if the access is refused.
  uint64_t read(Register reg);
  void write(Register reg, uint64_t value);

  // Selects the event, enables the counter and sets PMCR.E.
  void start(unsigned counter, uint32_t type, uint64_t value = 0);

  // Counts instructions on six counters, and cycles.
  void hold_every_counter();

  // Pauses the vCPU for the change.
  vpmu_status set_policy(const vpmu_policy& policy);

  void do_work(unsigned work);
  vpmu_vcpu_stats stats();

  // What the library last told the port.
  bool line() const { return line_; }
  unsigned rises() const { return rises_; }
  uint64_t deadline() const { return deadline_; }

 private:
  friend Cpu;

  vpmu_policy policy_;
  Storage<vpmu_vcpu> state_;
  Cpu* cpu_ = nullptr;
  bool line_ = false;
  unsigned rises_ = 0;
  uint64_t deadline_ = 0;
};

}  // namespace fake
