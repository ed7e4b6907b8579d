// SPDX-License-Identifier: MIT
#pragma once

#include "board.h"
#include "fake_bank.h"
#include "journal.h"
#include "milestone.h"

namespace property {

inline Milestone overflow_in_call("an instruction overflows a slot inside the library");
inline Milestone count_in_call("an instruction comes later in a call, and only the host counts it");

// CPUs with the portable bank.
class BankBoard : public Board {
 public:
  // `hidden` is how many slots a guest may need beyond its share.
  BankBoard(Random& random, unsigned slots, unsigned hidden)
      : random_(random), bank_{kClockHz, slots}, hidden_(hidden) {}

  vpmu_cpu* enter(unsigned cpu) override {
    const uint64_t time = entered_ != nullptr ? entered_->now : 1;
    entered_ = fake::Host::current = cpus_.at(cpu).get();
    entered_->now = time;
    return entered_->cpu();
  }

  void power_on(unsigned cpu) override {
    const std::unique_ptr<fake::Host> old = std::move(cpus_.at(cpu));
    cpus_.at(cpu) = std::make_unique<fake::Host>(bank_.slots);
    cpus_.at(cpu)->masked = true;
    enter(cpu);
  }

  void happen(Event& event, reference::Pmu* guest) override {
    entered_->leap(state_of(event), 1);
    event.cycles = fake::Host::kCyclesEach;
    event.time_base = entered_->now;
    if (guest != nullptr) {
      guest->pc = entered_->pc;
      guest->latest = event;
    }
  }

  // The library stops the guest's slots with its first access to the bank, and starts them with its
  // last. So an instruction counts before the call, or not at all. A load and an interrupt go on to
  // the host's slots, and the unit tests sweep those.
  void make(const Call& call, Twins& vcpu) override {
    const bool aimed =
        call.kind != Call::kLoad && !vcpu.estimated && random_.one_in(3) && !interrupting();
    const unsigned aimed_at =
        call.kind == Call::kInterrupt || random_.one_in(2) ? 0 : random_.below(12);
    unsigned step = 0;
    entered_->before_access = [&] {
      if (aimed && step++ == aimed_at) {
        land(aimed_at, *vcpu.reference);
      }
    };
    call.on_library();
    entered_->before_access = [] {};
    call.on_reference(*vcpu.reference);
  }

  bool interrupting() override { return entered_->overflowed != 0; }
  uint64_t& timer() override { return entered_->timer; }
  uint64_t& now() override { return entered_->now; }

  unsigned slots_left(unsigned held) const override {
    return held + hidden_ < bank_.slots ? bank_.slots - held - hidden_ : 0;
  }
  unsigned cycles() const override { return VPMU_EVENT_CYCLES; }
  unsigned instructions() const override { return VPMU_EVENT_INSTRUCTIONS; }

  unsigned worth(const Event& event, unsigned counted, unsigned modes) const override {
    const unsigned mode = event.level == Level::kUser ? VPMU_MODE_USER : VPMU_MODE_KERNEL;
    return !reference::bit(modes, mode) ? 0 : counted == VPMU_EVENT_CYCLES ? event.cycles : 1;
  }

  unsigned most_physical(unsigned kind) const override { return counters(kind); }
  uint16_t random_filter_event() override { return random_.between(1, VPMU_MAX_EVENT); }

  void present(Twins& vcpu) override {
    entered_->pc = vcpu.reference->pc;
    entered_->state = state_of(vcpu.reference->latest);
  }

 protected:
  Random& random_;
  vpmu_bank bank_;

 private:
  void land(unsigned step, reference::Pmu& guest) {
    note("  an instruction lands at step {}", {step + 1});
    Event event = guest.latest;
    event.cycles = fake::Host::kCyclesEach;
    event.time_base = entered_->now;
    entered_->state = state_of(event);
    count_in_call.reach(entered_->count(1) && step != 0);
    on_disturbance(event, 1);
    if (step == 0) {
      guest.count(event);
      overflow_in_call.reach(interrupting());
    }
  }

  static unsigned state_of(const Event& event) {
    const unsigned level = event.level == Level::kUser     ? VPMU_STATE_USER
                           : event.level == Level::kKernel ? VPMU_STATE_KERNEL
                                                           : VPMU_STATE_HYPERVISOR;
    return level | (event.marked ? VPMU_STATE_MARKED : 0);
  }

  unsigned hidden_;
  std::array<std::unique_ptr<fake::Host>, kCpus> cpus_;
  fake::Host* entered_ = nullptr;
};

}  // namespace property
