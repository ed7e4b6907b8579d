// SPDX-License-Identifier: MIT
#include "hypervisor.h"

#include <algorithm>

#include "journal.h"
#include "milestone.h"

namespace property {
namespace {

constexpr unsigned kWork = VPMU_WORK_LINE | VPMU_WORK_TIMER;

Milestone rise("the line rises");
Milestone delay("the rate limit holds the line low");
Milestone rise_by_timer("the timer raises a line that was held low");
Milestone rise_on_load("the line rises as the vCPU is loaded");
Milestone woken("an idle vCPU is owed an interrupt");
Milestone unserved_at_unload("a vCPU is unloaded with an overflow waiting");
Milestone unserved_at_load("a vCPU is loaded with an overflow waiting");
Milestone unserved_at_access("an access finds an overflow waiting");
Milestone refused("an access is refused");
Milestone exact_read("a read that shows counts is compared");
Milestone exact_with_small_share("the same, under a policy that allows rotation");
Milestone estimated_read("a read shows an estimate");

}  // namespace

Hypervisor::Hypervisor(Board& board, Random& random) : board_(board), random_(random) {
  for (unsigned id = 0; id < kCpus; ++id) {
    board.power_on(id);
    take_stock(cpus.emplace_back(Cpu{id, {board, random}}));
  }
  board.on_disturbance = [this](const Event& event, uint64_t times) {
    return entered_->host.count_perhaps(event, times);
  };
}

vpmu_cpu* Hypervisor::enter(Cpu& cpu) {
  entered_ = &cpu;
  return board_.enter(cpu.id);
}

void Hypervisor::create(Vcpu& vcpu, const vpmu_policy& policy) {
  auto kept = std::make_unique<vpmu_policy>(policy);
  vcpu.storage = std::make_unique<fake::Storage<vpmu_vcpu>>(vpmu_vcpu_size(policy.counters));
  vcpu.library = vcpu.storage->get();
  board_.create(vcpu, *kept);
  adopt(vcpu, std::move(kept));
  vcpu.line = vcpu.estimated = vcpu.idle = false;
  vcpu.deadline = 0;
}

void Hypervisor::adopt(Vcpu& vcpu, std::unique_ptr<vpmu_policy> policy) {
  note("  vCPU {} of kind {} holds {} counters at a rate of {}; filter {} of {} events",
       {vcpu.id, vcpu.kind, policy->physical, policy->max_irq_rate, policy->filter,
        policy->nr_events});
  vcpu.assignment().policy = *policy;
  vcpu.allowance = {*policy, kClockHz};
  vcpu.policy = std::move(policy);
}

// For a call that changes nothing in the reference.
unsigned Hypervisor::call(Call::Kind kind, Vcpu& vcpu, const std::function<unsigned()>& library) {
  unsigned work = 0;
  board_.make({kind, [&] { work = library(); }}, vcpu);
  return work;
}

// ---- The world switch

void Hypervisor::switch_out(Cpu& cpu, bool idle) {
  Vcpu* vcpu = std::exchange(cpu.vcpu, nullptr);
  if (vcpu == nullptr) {
    return;
  }
  note("  vCPU {} leaves CPU {}; idle {}", {vcpu->id, cpu.id, idle});
  enter(cpu);
  vcpu->cpu = nullptr;
  vcpu->idle = idle;
  if (std::exchange(vcpu->loaded, false)) {
    unserved_at_unload.reach(board_.interrupting());
    vcpu->deadline = 0;
    do_work(*vcpu,
            call(Call::kUnload, *vcpu, [&] { return vpmu_vcpu_unload(vcpu->library, idle); }));
  }
  if (idle && !vcpu->estimated && vcpu->reference->interrupting() && !vcpu->line) {
    require(vcpu->deadline != 0, "nothing will wake a vCPU that is owed an interrupt");
    woken.reach();
  }
  take_stock(cpu);
}

void Hypervisor::switch_in(Cpu& cpu, Vcpu& vcpu) {
  note("  vCPU {} enters CPU {}", {vcpu.id, cpu.id});
  enter(cpu);
  cpu.vcpu = &vcpu;
  vcpu.cpu = &cpu;
  vcpu.deadline = 0;
  vcpu.reference->resume();
  if (random_.one_in(2) || !board_.dormant(vcpu)) {
    load(cpu);
  }
  // Only now, since until the guest is entered the port would give the last one's address.
  board_.present(vcpu);
  check_line(cpu);
}

void Hypervisor::load(Cpu& cpu) {
  Vcpu& vcpu = *cpu.vcpu;
  const bool was_high = vcpu.line;
  unserved_at_load.reach(board_.interrupting());
  vcpu.loaded = true;
  vpmu_cpu* state = enter(cpu);
  do_work(vcpu, call(Call::kLoad, vcpu, [&] { return vpmu_vcpu_load(vcpu.library, state); }));
  rise_on_load.reach(vcpu.line && !was_high);
  take_stock(cpu);
}

// What follows from the number of counters that the guest has busy.
void Hypervisor::take_stock(Cpu& cpu) {
  Vcpu* vcpu = cpu.vcpu;
  if (vcpu == nullptr) {
    return cpu.host.set_room(board_.slots_left(0));
  }
  const unsigned busy = vcpu->reference->busy();
  const unsigned share = vcpu->policy->physical;
  vcpu->estimated |= busy > share;
  leave_room(cpu, std::min(busy, share));
}

void Hypervisor::leave_room(Cpu& cpu, unsigned held) {
  cpu.host.set_room(cpu.vcpu->assignment().direct ? 0 : board_.slots_left(held));
}

// ---- The guest

void Hypervisor::earn(uint64_t ticks) {
  for (Vcpu& vcpu : vcpus) {
    if (vcpu.cpu != nullptr || vcpu.idle) {
      vcpu.allowance.earn(static_cast<int64_t>(ticks));
    }
  }
}

void Hypervisor::pass(uint64_t ticks) {
  board_.now() += ticks;
  earn(ticks);
  for (Cpu& cpu : cpus) {
    cpu.host.pass(ticks);
  }
}

void Hypervisor::happen(Cpu& cpu, Event event) {
  reference::Pmu* guest = cpu.vcpu != nullptr ? cpu.vcpu->reference.get() : nullptr;
  const uint64_t before = board_.now();
  board_.happen(event, guest);
  if (board_.now() != before) {
    earn(board_.now() - before);
  }
  cpu.host.count(event);
  if (guest != nullptr) {
    guest->count(event);
  }
}

void Hypervisor::access(Cpu& cpu, const Access& access) {
  Vcpu& vcpu = *cpu.vcpu;
  note(access.write ? "  vCPU {} writes {} in form {}; user {}; operands {}, {}"
                    : "  vCPU {} reads or calls {} in form {}; user {}; operands {}, {}",
       {vcpu.id, access.number, access.form, access.user, access.operands[0], access.operands[1]});
  enter(cpu);
  if (!vcpu.loaded) {
    load(cpu);
  }
  unserved_at_access.reach(board_.interrupting());
  const unsigned busy_before = vcpu.reference->busy();
  Access got = access;
  Access expected;
  unsigned result = 0;
  reference::Outcome outcome;
  const auto on_reference = [&](reference::Pmu& pmu) {
    expected = access;
    outcome = pmu.access(expected);
    return expected.operands == got.operands;
  };
  board_.make({Call::kAccess, [&] { result = board_.access(vcpu, got); }, on_reference}, vcpu);
  require((result & ~kWork) == outcome.refusal && (outcome.refusal == 0 || (result & kWork) == 0),
          "the access gives {}, and should give {}", result, outcome.refusal);
  refused.reach(outcome.refusal != 0);

  if (outcome.shows_counts && vcpu.estimated) {
    estimated_read.reach();
  } else {
    for (unsigned n = 0; n < got.operands.size(); ++n) {
      require(got.operands[n] == expected.operands[n], "operand {} is {}, and should be {}", n,
              got.operands[n], expected.operands[n]);
    }
    exact_read.reach(outcome.shows_counts);
    exact_with_small_share.reach(outcome.shows_counts &&
                                 vcpu.policy->physical < vcpu.policy->counters);
  }
  do_work(vcpu, result);
  // A write that moves an event from one counter to another may need both slots for a moment.
  leave_room(cpu, std::min<unsigned>(busy_before + vcpu.reference->busy(), vcpu.policy->physical));
  take_stock(cpu);
  check_line(cpu);
}

// ---- Interrupts

void Hypervisor::do_work(Vcpu& vcpu, unsigned work) {
  if ((work & VPMU_WORK_LINE) != 0) {
    const bool was_high = std::exchange(vcpu.line, vpmu_vcpu_line(vcpu.library));
    if (vcpu.line && !was_high) {
      require(vcpu.allowance.may_interrupt(), "vCPU {} gets more interrupts than its rate",
              vcpu.id);
      vcpu.allowance.spend();
      rise.reach();
    }
  }
  if ((work & VPMU_WORK_TIMER) != 0) {
    vcpu.deadline = vpmu_vcpu_deadline(vcpu.library);
  }
}

// If the line is passed on high again, that is another interrupt.
void Hypervisor::take_interrupt(Cpu& cpu) {
  serve(cpu);
  if (Vcpu& vcpu = *cpu.vcpu; vcpu.line) {
    note("  vCPU {} takes its interrupt", {vcpu.id});
    const unsigned work = board_.take_interrupt(vcpu);
    vcpu.reference->take_interrupt();
    vcpu.line = (work & VPMU_WORK_LINE) == 0;
    do_work(vcpu, work);
    check_line(cpu);
  }
}

bool Hypervisor::serve_one(Cpu& cpu, bool anyway) {
  vpmu_cpu* state = enter(cpu);
  Vcpu* vcpu = cpu.vcpu != nullptr && cpu.vcpu->loaded ? cpu.vcpu : nullptr;
  const unsigned needless = anyway ? random_.between(1, 3) : 0;
  if (needless == 1 || board_.interrupting()) {
    note("  CPU {} is interrupted", {cpu.id});
    unsigned work = 0;
    if (vcpu == nullptr) {
      work = board_.serve_interrupt(state, nullptr);
    } else {
      work = call(Call::kInterrupt, *vcpu,
                  [&] { return board_.serve_interrupt(state, vcpu->library); });
      do_work(*vcpu, work);
    }
    cpu.host.serve(state, work);
  } else if (needless == 2 || due(board_.timer())) {
    note("  CPU {}'s timer runs out", {cpu.id});
    board_.timer() = needless == 2 ? board_.timer() : 0;
    cpu.host.serve(state, vpmu_cpu_timer(state));
  } else if (vcpu != nullptr && (needless == 3 || due(vcpu->deadline))) {
    note("  vCPU {}'s timer runs out", {vcpu->id});
    const bool was_high = vcpu->line;
    vcpu->deadline = 0;
    do_work(*vcpu, call(Call::kInterrupt, *vcpu, [&] { return vpmu_vcpu_timer(vcpu->library); }));
    rise_by_timer.reach(vcpu->line && !was_high && !vcpu->estimated);
  } else {
    return false;
  }
  return true;
}

void Hypervisor::serve(Cpu& cpu, bool anyway) {
  // Only the first is disturbed, or a short period in the hypervisor would never let it end.
  for (unsigned served = 0; serve_one(cpu, anyway && served == 0); ++served) {
    board_.quiet();
    require(served < 10, "serving CPU {}'s interrupts and timers does not end them", cpu.id);
  }
  cpu.host.check_served();
  check_line(cpu);
}

void Hypervisor::check_line(Cpu& cpu) {
  Vcpu* vcpu = cpu.vcpu;
  if (vcpu == nullptr) {
    return;
  }
  require(vcpu->line == vpmu_vcpu_line(vcpu->library),
          "the line changed, and the port was not told");
  if (vcpu->estimated || vcpu->line == vcpu->reference->interrupting() || board_.interrupting()) {
    return;
  }
  require(!vcpu->line, "vCPU {}'s line is high without a cause", vcpu->id);
  if (!due(vcpu->deadline)) {
    require(vcpu->allowance.may_delay(), "vCPU {}'s line is low, and should be high", vcpu->id);
    require(vcpu->deadline != 0, "vCPU {}'s interrupt is delayed, and no timer is set", vcpu->id);
    delay.reach();
  }
}

}  // namespace property
