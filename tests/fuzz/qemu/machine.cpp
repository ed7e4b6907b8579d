// SPDX-License-Identifier: MIT
// This stands in for TCG, and for the glue's device.c and PowerPC files, which need QEMU's object
// model.
#include "qemu/machine.h"

#include <algorithm>

using fuzz::Qemu;

namespace {

struct Part {
  uint32_t pvr;
  std::array<std::pair<unsigned, uint64_t>, 2> start;  // Writes that set counters going.
};
constexpr Part kParts[] = {{0x004e0000, {{{798, 0x1e02f8fa}, {795, 0x4008000}}}},
                           {0x80000000, {{{956, 0x10884000}, {952, 0x400c042}}}},
                           {0x80230000, {{{144, 0x4010000}, {145, 0x45a0000}}}}};

const Part* part;
unsigned guest_state;
unsigned runs_left;

unsigned state_of(CPUState* /*cs*/) { return guest_state; }
bool is_masked(CPUState* /*cs*/) { return guest_state != VPMU_STATE_USER; }
void set_line(CPUState* /*cs*/, bool /*level*/) {}

void get_time_base(uint32_t* hz, uint64_t* offset) {
  *hz = 512'000'000;
  *offset = 0;
}

}  // namespace

uint32_t vpmu_target_address_space(CPUState* /*cs*/) { return 0; }

unsigned vpmu_target_walk_stack(CPUState* /*cs*/, uint64_t* addresses, unsigned room) {
  std::fill_n(addresses, room, 4);
  return room;
}

int tcg_cpu_exec(CPUState* cs) {
  Qemu& qemu = *Qemu::the;
  if (qemu.in.below(4) == 3) {
    for (const auto& [number, value] : part->start) {
      vpmu_trap_end(cs, vpmu_ppc_write(vpmu_trap_begin(cs), number, false, value));
    }
    vpmu_vcpu_of(cs)->interrupted = true;
  }
  const int64_t budget =
      std::exchange(cs->neg.icount_decr.u16.low, 0) + std::exchange(cs->icount_extra, 0);
  qemu.instructions += budget;
  return budget != 0 && --runs_left != 0 ? qemu.in.one_of({EXCP_INTERRUPT, EXCP_HLT}) : 0;
}

namespace fuzz {

Qemu::Qemu(Input& input) : in(input) {
  static constexpr CPUClass kClass{[](CPUState*) -> vaddr { return 0; }};
  the = this;
  restore_statics();
  bottom_half = nullptr;
  guest_state = VPMU_STATE_KERNEL;
  g_random_set_seed(1);  // For the sampler's tokens.
  part = &kParts[in.below(std::size(kParts))];
  const vpmu_ppc_model& model = *vpmu_ppc_find_model(part->pvr);
  vpmu_host = {
      .model = {"ppc", model.name, part->pvr, model.counters, state_of, set_line, is_masked},
      .cpu = static_cast<vpmu_cpu*>(g_malloc0(vpmu_cpu_size())),
      .vcpus = vcpus_.data(),
      .nr_vcpus = static_cast<uint32_t>(vcpus_.size()),
      .loaded = nullptr};
  vpmu_slots.time_base = get_time_base;
  vpmu_policy_init();
  vpmu_bank_cpu_start(vpmu_host.cpu, &vpmu_bank);
  for (int i = 0; i < std::ssize(cpus); ++i) {
    cpus[i].cc = &kClass;
    cpus[i].cpu_index = i;
    vcpus_[i].pmu = static_cast<vpmu_vcpu*>(g_malloc0(vpmu_vcpu_size(model.counters)));
    vcpus_[i].wake = &wake_timers_[i];
    vpmu_check(
        vpmu_ppc_vcpu_init(vcpus_[i].pmu, &vpmu_bank, part->pvr, &vpmu_guest.in_force.policy),
        &error_abort);
  }
  vpmu_enabled = !in.rarely();
}

Qemu::~Qemu() {
  wait(kLeaseMs);  // After which anything that a command allocated is a leak.
  g_free(vpmu_host.cpu);
  for (const VpmuVcpu& vcpu : vcpus_) {
    g_free(vcpu.pmu);
  }
}

void Qemu::run() {
  if (!vpmu_enabled) {
    return;
  }
  guest_state = in.one_of({VPMU_STATE_KERNEL, VPMU_STATE_USER, VPMU_STATE_HYPERVISOR});
  runs_left = 32;
  current_cpu = &cpus.at(in.below(cpus.size()));
  current_cpu->halted = in.rarely();
  vpmu_cpu_exec(current_cpu, static_cast<int64_t>(in.number() % INT32_MAX));
  current_cpu = nullptr;
}

void Qemu::wait(int64_t ms) {
  real_ns += ms * 1'000'000;
  if (const auto function = std::exchange(bottom_half, nullptr)) {
    function(nullptr);
  }
  for (QEMUTimer& timer : timers) {
    if (timer.expires >= 0 && timer.expires <= real_ns) {
      timer_del(&timer);
      timer.callback(timer.opaque);
    }
  }
}

}  // namespace fuzz
