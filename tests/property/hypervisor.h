// SPDX-License-Identifier: MIT
#pragma once

#include <deque>

#include "../unit/support.h"
#include "measurements.h"
#include "reference/allowance.h"

namespace property {

struct Cpu;

struct Vcpu : Twins {
  unsigned id = 0;
  std::unique_ptr<fake::Storage<vpmu_vcpu>> storage;
  std::unique_ptr<vpmu_policy> policy;  // Freed when it is replaced, so that ASan sees a late use.

  Cpu* cpu = nullptr;
  bool idle = false;

  // What the library last told the port.
  bool line = false;
  uint64_t deadline = 0;

  reference::Allowance allowance;

  reference::Assignment& assignment() const { return reference->assignment; }
};

struct Cpu {
  unsigned id;
  Measurements host;
  Vcpu* vcpu = nullptr;
};

// A port that does everything to the library and to the reference, and checks that they agree.
class Hypervisor {
 public:
  Hypervisor(Board& board, Random& random);

  std::deque<Cpu> cpus;
  std::deque<Vcpu> vcpus;

  vpmu_cpu* enter(Cpu& cpu);

  // Gives a vCPU that is on no CPU new storage, in its state after a reset.
  void create(Vcpu& vcpu, const vpmu_policy& policy);
  // The library has accepted the policy.
  void adopt(Vcpu& vcpu, std::unique_ptr<vpmu_policy> policy);

  void switch_out(Cpu& cpu, bool idle);
  void switch_in(Cpu& cpu, Vcpu& vcpu);

  void pass(uint64_t ticks);
  // Leaves any interrupt that it raises waiting.
  void happen(Cpu& cpu, Event event);
  void access(Cpu& cpu, const Access& access);
  void take_interrupt(Cpu& cpu);

  // Serves the interrupts and timers that wait, or with `anyway` ones that do not.
  void serve(Cpu& cpu, bool anyway = false);
  void check_line(Cpu& cpu);

 private:
  void load(Cpu& cpu);
  unsigned call(Call::Kind kind, Vcpu& vcpu, const std::function<unsigned()>& library);
  void do_work(Vcpu& vcpu, unsigned work);
  void take_stock(Cpu& cpu);
  void leave_room(Cpu& cpu, unsigned held);
  void earn(uint64_t ticks);
  bool due(uint64_t deadline) { return deadline != 0 && deadline <= board_.now(); }
  bool serve_one(Cpu& cpu, bool anyway);

  Board& board_;
  Random& random_;
  Cpu* entered_ = nullptr;
};

}  // namespace property
