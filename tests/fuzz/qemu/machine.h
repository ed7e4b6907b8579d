// SPDX-License-Identifier: MIT
// A QEMU with -device vpmu and two PowerPC vCPUs, whose guest does as the fuzzer says.
#pragma once

#include <array>
#include <list>

#include "input.h"
#include "shim.h"

extern "C" {
#include <glue/counting/counting.h>
#include <glue/profiling/profiling.h>
}

namespace fuzz {

constexpr int64_t kLeaseMs = VPMU_LEASE_SECONDS * INT64_C(1000);

class Qemu {
 public:
  // There is one at a time.
  explicit Qemu(Input& input);
  ~Qemu();
  Qemu(const Qemu&) = delete;
  Qemu& operator=(const Qemu&) = delete;

  static inline Qemu* the = nullptr;

  // Gives a vCPU a turn.
  void run();
  // Real time passes, and the main loop serves its timers.
  void wait(int64_t ms);

  // What the shim's services keep.
  Input& in;
  std::array<CPUState, 2> cpus{};
  std::list<QEMUTimer> timers;
  int64_t instructions = 0;
  int64_t real_ns = 0;
  bool paused = false;
  const VMStateDescription* assignment_section = nullptr;
  void* assignment_in_transit = nullptr;

 private:
  std::array<VpmuVcpu, 2> vcpus_{};
  std::array<QEMUTimer, 2> wake_timers_{};
};

}  // namespace fuzz
