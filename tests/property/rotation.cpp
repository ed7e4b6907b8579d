// SPDX-License-Identifier: MIT
// Rotating counters give estimates, which only a steady load can hold to the reference's counts.
#include "episode.h"
#include "journal.h"
#include "milestone.h"

namespace property {
namespace {

using Values = std::array<uint64_t, VPMU_MAX_COUNTERS>;

// Ten steps are about a turn, so each of eight counters that share one slot gets three turns.
constexpr uint64_t kStepTicks = 100'000;
constexpr unsigned kSteps = 250;
constexpr unsigned kEventsInStep = 4;
constexpr uint64_t kTolerancePercent = 2;

Milestone rotated("estimates under a steady load are compared");

Values read_counters(Vcpu& vcpu) {
  Values values{};
  uint32_t mask = 0;
  require(vpmu_vcpu_control(vcpu.library, VPMU_CONTROL_READ, &mask, values.data()) == VPMU_OK,
          "the operator's read was refused");
  return values;
}

void check_estimates(Vcpu& vcpu) {
  const Values values = read_counters(vcpu);
  for (unsigned n = 0; n < vcpu.policy->counters; ++n) {
    const uint64_t truth = vcpu.reference->counter(n);
    const uint64_t error = values[n] > truth ? values[n] - truth : truth - values[n];
    require(error * 100 <= truth * kTolerancePercent, "counter {} is estimated at {}, and is {}", n,
            values[n], truth);
    vpmu_counter_stats stats;
    require(vpmu_vcpu_get_counter_stats(vcpu.library, n, &stats) == VPMU_OK &&
                stats.measured_ticks <= stats.active_ticks,
            "counter {} was measured for longer than it was active", n);
  }
  rotated.reach(vcpu.estimated);
}

}  // namespace

void Episode::start_rotating(Vcpu& vcpu) {
  const unsigned counters = board_->counters(vcpu.kind);
  const unsigned most = std::min({board_->most_physical(vcpu.kind), counters - 1, 7U});
  hypervisor_.create(vcpu, fake::policy_of(counters, random_.between(1, most)));
}

// The vCPU is preempted by a neighbour that counts, and comes back on any CPU.
void Episode::step_aside(Vcpu& vcpu, Values& latest) {
  Cpu& cpu = *vcpu.cpu;
  hypervisor_.switch_out(cpu, false);
  const Values values = read_counters(vcpu);
  for (unsigned n = 0; n < values.size(); ++n) {
    require(values[n] >= latest[n], "counter {} went back from {} to {}", n, latest[n], values[n]);
  }
  latest = values;
  if (Vcpu& other = random_.element(hypervisor_.vcpus); &other != &vcpu && other.cpu == nullptr) {
    hypervisor_.switch_in(cpu, other);
  }
  run(cpu);
  wait(cpu);
  require(read_counters(vcpu) == latest, "a vCPU gained events while it was preempted");
  Cpu& next = random_.element(hypervisor_.cpus);
  hypervisor_.switch_out(next, false);
  hypervisor_.switch_in(next, vcpu);
}

void Episode::rotate_steadily(Cpu& cpu) {
  if (cpu.vcpu == nullptr || cpu.vcpu->policy->counters < 2) {
    return;
  }
  Vcpu& vcpu = *cpu.vcpu;
  hypervisor_.switch_out(cpu, false);
  start_rotating(vcpu);
  hypervisor_.switch_in(cpu, vcpu);
  for (const Access& write : board_->count_cycles(vcpu)) {
    hypervisor_.access(cpu, write);
  }
  Values latest{};
  for (unsigned step = 0; step < kSteps; ++step) {
    if (random_.one_in(10)) {
      step_aside(vcpu, latest);
    }
    hypervisor_.pass(kStepTicks);
    for (unsigned n = 0; n < kEventsInStep; ++n) {
      hypervisor_.happen(*vcpu.cpu, {Level::kKernel, board_->cycles()});
    }
    hypervisor_.serve(*vcpu.cpu);
  }
  hypervisor_.switch_out(*vcpu.cpu, false);
  check_estimates(vcpu);
}

}  // namespace property
