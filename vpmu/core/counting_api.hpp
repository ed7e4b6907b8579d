// SPDX-License-Identifier: MIT
// The calls of <vpmu/counting.h>, for any architecture. Each architecture's api.cpp defines the C
// functions as calls of these. They are static, so that each is compiled as a part of its caller.
#pragma once

#include "core/call.hpp"
#include "core/model.hpp"

namespace vpmu::api {

// Builds the CPU's state in `cpu`. `call` is the architecture's own C function.
template <CpuModel Cpu, class Platform, class... More>
static void cpu_start(const char* call, Cpu* cpu, const Platform& platform, const More&... more) {
  check_storage(call, cpu);
  new (cpu) Cpu(platform, more...);
  if constexpr (kAssertions) {
    cpu->context().platform = Borrowed(platform);
    check_cpu(call, cpu->context());
  }
}

template <CpuModel Cpu>
static void cpu_stop(Cpu& cpu) {
  const CpuCall call("vpmu_cpu_stop", cpu);
  if constexpr (kAssertions) {
    require(cpu.context().vcpu == nullptr, "vpmu_cpu_stop", "the CPU holds a vCPU");
    cpu.context().stopped = true;
  }
  cpu.stop_sampler();
  cpu.turn_off();
}

template <CpuModel Cpu, RegisterModel Vcpu>
static unsigned cpu_interrupt(Cpu& cpu, Vcpu* vcpu) {
  constexpr const char* kName = "vpmu_cpu_interrupt";
  const CpuCall call(kName, cpu);
  if constexpr (kAssertions) {
    require(cpu.context().vcpu == (vcpu != nullptr ? &vcpu->core().context() : nullptr), kName,
            "the vCPU is not the one that is loaded here");
    require(!cpu.long_stuck(), kName, "the interrupt was not masked after VPMU_INTERRUPT_STUCK");
  }
  const Work work = vcpu != nullptr ? vcpu->interrupt() : Work::kNone;
  if (vcpu != nullptr) {
    check_slots(kName, *vcpu);
  }
  return to_c(work) | to_c(cpu.interrupt());
}

// The estimates follow the vCPU, so that a guest pays only for the counters that it has.
template <RegisterModel Vcpu>
static size_t vcpu_size(unsigned counters) {
  static_assert(alignof(Vcpu) <= alignof(uint64_t) && alignof(Estimate) <= alignof(Vcpu));
  return sizeof(Vcpu) + counters * sizeof(Estimate);
}

// Builds the vCPU in vcpu_size() bytes. The policy has been checked.
template <RegisterModel Vcpu, class Platform, class... More>
static void vcpu_init(const char* call, Vcpu* vcpu, const Platform& platform,
                      const vpmu_policy& policy, const More&... more) {
  check_storage(call, vcpu);
  new (vcpu) Vcpu(platform, policy, reinterpret_cast<Estimate*>(vcpu + 1), more...);
  if constexpr (kAssertions) {
    vcpu->core().context().platform = Borrowed(platform);
  }
  borrow(*vcpu, policy);
}

template <RegisterModel Vcpu>
static bool vcpu_line(const Vcpu& vcpu) {
  const VcpuCall call("vpmu_vcpu_line", vcpu, Needs::kEither);
  return vcpu.core().line();
}

template <RegisterModel Vcpu>
static unsigned vcpu_resample(Vcpu& vcpu) {
  const VcpuCall call("vpmu_vcpu_resample", vcpu, Needs::kEither);
  return to_c(vcpu.core().resample());
}

template <RegisterModel Vcpu>
static uint64_t vcpu_deadline(const Vcpu& vcpu) {
  const VcpuCall call("vpmu_vcpu_deadline", vcpu, Needs::kEither);
  return vcpu.core().deadline();
}

template <RegisterModel Vcpu>
static unsigned vcpu_timer(Vcpu& vcpu) {
  const VcpuCall call("vpmu_vcpu_timer", vcpu, Needs::kLoaded);
  return to_c(vcpu.timer());
}

template <RegisterModel Vcpu, CpuModel Cpu>
static unsigned vcpu_load(Vcpu& vcpu, Cpu& cpu) {
  constexpr const char* kName = "vpmu_vcpu_load";
  const VcpuCall call(kName, vcpu, Needs::kUnloaded);
  const CpuCall on_cpu(kName, cpu);
  check_load(kName, vcpu, cpu);
  return to_c(vcpu.load(cpu));
}

template <RegisterModel Vcpu>
static unsigned vcpu_unload(Vcpu& vcpu, bool idle) {
  constexpr const char* kName = "vpmu_vcpu_unload";
  const VcpuCall call(kName, vcpu, Needs::kLoaded);
  const Work work = vcpu.unload(idle);
  check_unload(kName, vcpu);
  return to_c(work);
}

template <RegisterModel Vcpu>
static void vcpu_reset(Vcpu& vcpu) {
  const VcpuCall call("vpmu_vcpu_reset", vcpu, Needs::kUnloaded);
  vcpu.reset();
}

template <RegisterModel Vcpu>
static vpmu_status vcpu_set_policy(Vcpu& vcpu, const vpmu_policy& policy) {
  const VcpuCall call("vpmu_vcpu_set_policy", vcpu, Needs::kUnloaded);
  const vpmu_status status = vcpu.check_policy(policy);
  if (status != VPMU_OK) {
    return status;
  }
  if (ones(policy.counters) != vcpu.core().without_dedicated(vcpu.present())) {
    return VPMU_ERROR_COUNT_IS_FIXED;
  }
  vcpu.set_policy(policy);
  borrow(vcpu, policy);
  return VPMU_OK;
}

template <RegisterModel Vcpu>
static vpmu_status vcpu_control(Vcpu& vcpu, unsigned actions, Mask* mask, uint64_t* values) {
  const VcpuCall call("vpmu_vcpu_control", vcpu, Needs::kUnloaded);
  const auto named_by = [actions](unsigned action, Mask counters) {
    return Each{(actions & action) != 0 ? counters : 0};
  };
  if ((actions & VPMU_CONTROL_WRITE) != 0 && (*mask & ~vcpu.present()) != 0) {
    return VPMU_ERROR_NO_SUCH_COUNTER;
  }
  if ((actions & VPMU_CONTROL_STOP) != 0) {
    vcpu.core().counters().set_stopped(true);
  }
  for (const unsigned index : named_by(VPMU_CONTROL_CLEAR, vcpu.present())) {
    vcpu.write_counter(index, 0);
  }
  for (const unsigned index : named_by(VPMU_CONTROL_WRITE, *mask)) {
    vcpu.write_counter(index, values[index]);
  }
  for (const unsigned index : named_by(VPMU_CONTROL_READ, vcpu.present())) {
    values[index] = vcpu.read_counter(index);
    *mask = vcpu.present();
  }
  if ((actions & VPMU_CONTROL_START) != 0) {
    vcpu.core().counters().set_stopped(false);
  }
  return VPMU_OK;
}

template <RegisterModel Vcpu>
static size_t vcpu_save(Vcpu& vcpu, uint8_t* snapshot) {
  const VcpuCall call("vpmu_vcpu_save", vcpu, Needs::kUnloaded);
  snapshot::Writer writer(snapshot, vcpu.identity());
  writer.put(vcpu.core().counters().stopped() ? 1 : 0);
  vcpu.save(writer);
  return writer.finish();
}

template <RegisterModel Vcpu>
static vpmu_status vcpu_restore(Vcpu& vcpu, const uint8_t* snapshot, size_t size) {
  const VcpuCall call("vpmu_vcpu_restore", vcpu, Needs::kUnloaded);
  const vpmu_status status =
      snapshot::check(snapshot, size, vcpu.identity(), 1 + vcpu.snapshot_words());
  if (status == VPMU_OK) {
    snapshot::Reader reader(snapshot);
    vcpu.reset();
    vcpu.core().counters().set_stopped(reader.get() != 0);
    vcpu.restore(reader);
  }
  return status;
}

template <RegisterModel Vcpu>
static void vcpu_get_stats(const Vcpu& vcpu, vpmu_vcpu_stats& stats) {
  const VcpuCall call("vpmu_vcpu_get_stats", vcpu, Needs::kEither);
  vcpu.core().get_stats(stats);
}

template <RegisterModel Vcpu>
static vpmu_status vcpu_get_counter_stats(Vcpu& vcpu, unsigned counter, vpmu_counter_stats& stats) {
  const VcpuCall call("vpmu_vcpu_get_counter_stats", vcpu, Needs::kUnloaded);
  if (counter >= VPMU_MAX_COUNTERS || !has(vcpu.present(), counter)) {
    return VPMU_ERROR_NO_SUCH_COUNTER;
  }
  stats = {};
  stats.event = vcpu.event_of(counter);
  stats.denied = !vcpu.allowed(stats.event);
  vcpu.core().counters().get_stats(counter, stats);
  return VPMU_OK;
}

}  // namespace vpmu::api
