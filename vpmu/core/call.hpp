// SPDX-License-Identifier: MIT
// The rules of context (docs/porting/guide.md) as assertions. Each function of the C API that takes
// a CPU or a vCPU begins with a CpuCall or a VcpuCall, which lasts until the function returns.
#pragma once

#include "core/context.hpp"

namespace vpmu {

// What a call requires of its vCPU.
enum class Needs { kLoaded, kUnloaded, kEither };

inline void check_cpu(const char* call, const CpuContext& cpu) {
  require(cpu.at_home(), call, "the vpmu_cpu was never started, or has moved");
  require(cpu.id == cpu_id(), call, "the vpmu_cpu, or the loaded vCPU, belongs to another CPU");
  require(!cpu.stopped, call, "the vpmu_cpu has been stopped");
  require(interrupts_masked(), call, "interrupts are not masked");
  require(!cpu.in_call(), call, "another call on this CPU is in progress");
}

template <class Vcpu>
void check_slots(const char* call, const Vcpu& vcpu) {
  if constexpr (kAssertions) {
    require(vcpu.core().counters().without_slot() == 0, call,
            "a counter found no slot: the CPU has fewer than the guest needs");
  }
}

template <class Cpu>
class [[maybe_unused]] CpuCall {
 public:
  CpuCall(const char* name, const Cpu& cpu) : cpu_(cpu) {
    if constexpr (kAssertions) {
      check_cpu(name, cpu.context());
      cpu.context().set_in_call(true);
    }
  }

  ~CpuCall() {
    if constexpr (kAssertions) {
      cpu_.context().idle_slots = 0;  // The call may have used them.
      cpu_.context().set_in_call(false);
    }
  }

 private:
  const Cpu& cpu_;
};

// A call on a loaded vCPU is also one on its CPU.
template <class Vcpu>
class [[maybe_unused]] VcpuCall {
 public:
  VcpuCall(const char* name, const Vcpu& vcpu, Needs needs) : name_(name), vcpu_(vcpu) {
    if constexpr (kAssertions) {
      enter(needs);
    }
  }

  // A port's hook may throw, as that of the tests does.
  ~VcpuCall() noexcept(false) {
    if constexpr (kAssertions) {
      leave();
    }
  }

 private:
  [[gnu::noinline]] void enter(Needs needs) {
    auto& context = vcpu_.core().context();
    require(context.at_home(), name_, "the vCPU was never initialised, or has moved");
    require(!context.in_call(), name_, "another call on this vCPU is in progress");
    if (context.cpu == nullptr) {
      require(needs != Needs::kLoaded, name_, "the vCPU is not loaded");
    } else {
      require(needs != Needs::kUnloaded, name_, "the vCPU is loaded");
      cpu_ = &context.cpu->context();
      check_cpu(name_, *cpu_);
      cpu_->set_in_call(true);
    }
    context.set_in_call(true);
  }

  [[gnu::noinline]] void leave() {
    vcpu_.core().context().set_in_call(false);
    if (cpu_ != nullptr) {
      cpu_->set_in_call(false);
    }
    check_slots(name_, vcpu_);
  }

  const char* name_;
  const Vcpu& vcpu_;
  CpuContext* cpu_ = nullptr;
};

// Comes before an object is built in the port's memory.
inline void check_storage(const char* call, const void* storage) {
  require(reinterpret_cast<uintptr_t>(storage) % alignof(uint64_t) == 0, call,
          "the storage is not aligned for uint64_t");
}

template <class Context>
void check_borrowed(const char* call, const Context& vcpu, const CpuContext& cpu) {
  require(vcpu.policy.unchanged(), call, "the policy has changed without vpmu_vcpu_set_policy");
  require(vcpu.events.unchanged(), call,
          "the vpmu_events has changed without vpmu_arm_vcpu_set_events");
  require(vcpu.platform.unchanged() && cpu.platform.unchanged(), call,
          "the vpmu_arm_host or vpmu_bank has changed");
}

// Comes before the load.
template <class Vcpu, class Cpu>
void check_load(const char* call, const Vcpu& vcpu, Cpu& cpu) {
  if constexpr (kAssertions) {
    CpuContext& context = cpu.context();
    require(context.vcpu == nullptr, call, "the CPU holds another vCPU");
    require(context.idle_slots == 0 || cpu.sum_of_slots(context.idle_slots) == context.idle_sum,
            call, "something other than the library has changed a physical counter");
    check_borrowed(call, vcpu.core().context(), context);
    context.vcpu = &vcpu.core().context();
    vcpu.core().context().cpu = &cpu;
  }
}

// Comes after the unload. Only some world switches watch the idle slots, since reading them all
// is slow and a second user of the PMU keeps at it.
template <class Vcpu>
void check_unload(const char* call, const Vcpu& vcpu) {
  if constexpr (kAssertions) {
    constexpr unsigned kUnloadsPerWatch = 16;
    auto& cpu = *vcpu.core().context().cpu;
    CpuContext& context = cpu.context();
    context.vcpu = nullptr;
    vcpu.core().context().cpu = nullptr;
    check_borrowed(call, vcpu.core().context(), context);
    if (++context.unloads % kUnloadsPerWatch == 0) {
      context.idle_slots = cpu.slots() & ~cpu.host_slots();
      context.idle_sum = cpu.sum_of_slots(context.idle_slots);
    }
  }
}

// The port has told the library of a new policy, which also takes in the events, or of new events.
template <class Vcpu>
void borrow(const Vcpu& vcpu, const vpmu_policy& policy) {
  if constexpr (kAssertions) {
    vcpu.core().context().policy = Borrowed(policy);
    vcpu.core().context().events.accept_change();
  }
}

template <class Vcpu>
void borrow(const Vcpu& vcpu, const vpmu_events& events) {
  if constexpr (kAssertions) {
    vcpu.core().context().events = Borrowed(events);
  }
}

}  // namespace vpmu
