// SPDX-License-Identifier: MIT
#include "episode.h"

#include "journal.h"
#include "milestone.h"

namespace property {
namespace {

Milestone moved("a vCPU moves straight from one CPU to another");
Milestone late("a guest runs on, or is stopped, with its overflow unserved");
Milestone overflow_between("a counter overflows between an unload and a load");
Milestone overflow_after("a counter overflows at the first event after a load");
Milestone replugged("a CPU goes offline and comes back");

}  // namespace

Episode::Episode(uint64_t seed)
    : random_(seed),
      board_(make_board(random_)),
      hypervisor_(*board_, random_),
      pace_(random_.pick({2'000, 50'000, 300'000})),
      focus_(&hypervisor_.cpus.front()) {
  for (unsigned id = random_.between(2, 5); id-- != 0;) {
    Vcpu& vcpu = hypervisor_.vcpus.emplace_front();
    vcpu.id = id;
    vcpu.kind = random_.one_in(2) && hypervisor_.vcpus.size() > 1 ? hypervisor_.vcpus[1].kind
                                                                  : board_->random_kind();
    hypervisor_.create(vcpu, random_policy(vcpu.kind));
    board_->choose_mode(vcpu);
  }
}

// Of the operator's changes, half are to the vCPU that the CPU is running.
template <void (Episode::*kChange)(Vcpu&)>
void Episode::manage(Cpu& near) {
  Vcpu& vcpu =
      near.vcpu != nullptr && random_.one_in(2) ? *near.vcpu : random_.element(hypervisor_.vcpus);
  Cpu* cpu = vcpu.cpu;
  if (cpu != nullptr) {
    hypervisor_.switch_out(*cpu, false);
  }
  (this->*kChange)(vcpu);
  if (cpu != nullptr) {
    hypervisor_.switch_in(*cpu, vcpu);
  }
}

void Episode::operate() {
  struct Operation {
    unsigned weight;
    void (Episode::*perform)(Cpu&);
    const char* text;
  };
  static constexpr Operation kOperations[] = {
      {4600, &Episode::access, "CPU {}: an access"},
      {2800, &Episode::run, "CPU {}: events"},
      {1000, &Episode::world_switch, "CPU {}: a world switch"},
      {500, &Episode::take_interrupt, "CPU {}: the guest takes any interrupt"},
      {300, &Episode::wait, "CPU {}: time passes"},
      {250, &Episode::measure, "CPU {}: the host's measurements change"},
      {200, &Episode::manage<&Episode::inspect>, "the operator reads"},
      {100, &Episode::serve_needlessly, "CPU {}: an interrupt or timer without a cause"},
      {80, &Episode::manage<&Episode::reassign>, "a new policy"},
      {70, &Episode::manage<&Episode::control>, "the operator controls"},
      {30, &Episode::manage<&Episode::migrate>, "a migration"},
      {20, &Episode::manage<&Episode::swap_snapshots>, "an earlier snapshot"},
      {15, &Episode::manage<&Episode::restore_damaged>, "a damaged snapshot"},
      {15, &Episode::manage<&Episode::reset>, "a reset"},
      {10, &Episode::manage<&Episode::misassign>, "a bad policy"},
      {9, &Episode::replug, "CPU {}: offline and online"},
      {1, &Episode::rotate_steadily, "CPU {}: a steady load on rotating counters"},
  };
  constexpr unsigned kTotalWeight = 10'000;

  if (random_.one_in(16)) {
    focus_ = &random_.element(hypervisor_.cpus);
  }
  const Operation* operation = kOperations;
  for (unsigned lot = random_.below(kTotalWeight); lot >= operation->weight; ++operation) {
    lot -= operation->weight;
  }
  note(operation->text, {focus_->id});
  hypervisor_.enter(*focus_);
  if (random_.one_in(8)) {
    board_->disturb(false);
  }
  (this->*operation->perform)(*focus_);
  board_->quiet();
}

Event Episode::random_event(const Cpu& cpu) {
  return board_->random_event(cpu.vcpu != nullptr ? cpu.vcpu->kind : 0);
}

// An overflow is served at once, or late, or is left for the next operation to find.
void Episode::run(Cpu& cpu) {
  const Event event = random_event(cpu);
  const unsigned times = random_.between(1, random_.one_in(64) ? 150 : 8);
  const bool masked = board_->interrupts_can_be_late() && random_.one_in(4);
  hypervisor_.pass(random_.below(pace_));
  if (random_.one_in(8)) {  // To just before a bit of the time base rises.
    hypervisor_.pass(-(board_->now() + 2) % (uint64_t{1} << random_.pick({8, 12, 16})));
  }
  note("  up to {} of event {} at level {}, marked {}; masked {}",
       {times, event.number, static_cast<uint64_t>(event.level), event.marked, masked});
  for (unsigned done = 0; done < times; ++done) {
    if (!masked) {
      hypervisor_.serve(cpu);
    }
    hypervisor_.happen(cpu, event);
    if (board_->interrupting() && random_.one_in(3)) {
      note("  the run ends after {}, with an overflow", {done + 1});
      return late.reach();
    }
  }
  masked ? hypervisor_.check_line(cpu) : hypervisor_.serve(cpu);
}

void Episode::access(Cpu& cpu) {
  if (cpu.vcpu == nullptr) {
    world_switch(cpu);
  }
  if (cpu.vcpu != nullptr) {
    hypervisor_.access(cpu, board_->random_access(*cpu.vcpu));
  }
}

void Episode::take_interrupt(Cpu& cpu) {
  cpu.vcpu != nullptr ? hypervisor_.take_interrupt(cpu) : hypervisor_.serve(cpu);
}

void Episode::wait(Cpu& cpu) {
  const uint64_t ticks = random_.below(random_.pick({100'000, 2'000'000, 30'000'000}));
  note("  {} ticks", {ticks});
  hypervisor_.pass(ticks);
  hypervisor_.serve(cpu);
}

void Episode::serve_needlessly(Cpu& cpu) { hypervisor_.serve(cpu, true); }

void Episode::happen_unserved(Cpu& cpu) {
  if (!board_->interrupts_can_be_late() && cpu.vcpu != nullptr) {
    hypervisor_.serve(cpu);
  }
  const Event event = random_event(cpu);
  note("  event {} at level {}, marked {}",
       {event.number, static_cast<uint64_t>(event.level), event.marked});
  hypervisor_.happen(cpu, event);
}

// Interrupts are masked throughout. Events fall before, between and after the library's calls,
// and inside them where the board allows.
void Episode::world_switch(Cpu& cpu) {
  Vcpu* next = random_.one_in(8) ? nullptr : &random_.element(hypervisor_.vcpus);
  if (next != nullptr && next->cpu != nullptr && next->cpu != &cpu) {
    hypervisor_.switch_out(*next->cpu, false);
    hypervisor_.enter(cpu);
    moved.reach();
  }
  const auto overflows_now = [&] {
    const bool before = board_->interrupting();
    happen_unserved(cpu);
    return !before && board_->interrupting();
  };
  overflows_now();
  board_->disturb(true);
  hypervisor_.switch_out(cpu, random_.one_in(3));
  overflow_between.reach(overflows_now());
  if (next != nullptr) {
    hypervisor_.switch_in(cpu, *next);
    overflow_after.reach(overflows_now());
  }
  board_->quiet();
}

void Episode::measure(Cpu& cpu) { cpu.host.change(hypervisor_.enter(cpu)); }

void Episode::replug(Cpu& cpu) {
  hypervisor_.switch_out(cpu, false);
  board_->quiet();
  cpu.host.stop_all(hypervisor_.enter(cpu));
  vpmu_cpu_stop(hypervisor_.enter(cpu));
  require(!board_->interrupting() && board_->timer() == 0, "a stopped CPU would be interrupted");
  board_->power_on(cpu.id);
  replugged.reach();
}

}  // namespace property
