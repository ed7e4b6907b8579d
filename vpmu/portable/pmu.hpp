// SPDX-License-Identifier: MIT
#pragma once

#include "core/snapshot.hpp"
#include "core/vcpu.hpp"
#include "portable/bank.hpp"

namespace vpmu::portable {

inline constexpr unsigned kMaxCounters = 8;

constexpr PolicyLimits limits(const vpmu_bank& bank, unsigned counters) {
  return {
      .virtual_counters = counters, .physical_counters = bank.slots, .max_event = VPMU_MAX_EVENT};
}

// A policy for a new vCPU, whose CPU model has this many counters.
constexpr vpmu_status check(const vpmu_policy& policy, const vpmu_bank& bank, unsigned counters) {
  const vpmu_status status = check(policy, limits(bank, counters));
  return status == VPMU_OK && policy.counters != counters ? VPMU_ERROR_COUNT_IS_FIXED : status;
}

// What the PMUs on this bank share: a fixed number of 32-bit counters, and an interrupt that their
// registers decide on. `Registers` derives from this class, and supplies
//
//   void reprogram();     calls select() and set_enabled() as its registers say
//   void update_alert();  takes in overflows and new values, and calls set_alert()
template <class Registers>
class Pmu : public InPlace {
 public:
  Pmu(const vpmu_bank& bank, const vpmu_policy& policy, Estimate* estimates)
      : core_(estimates), bank_(&bank), policy_(&policy), count_(policy.counters) {
    core_.set_policy(policy, bank.clock_hz);
    core_.set_interrupts_enabled(kAlert);
    counters().set_running(true);
  }

  Vcpu<Bank>& core() { return core_; }
  const Vcpu<Bank>& core() const { return core_; }
  const vpmu_bank& bank() const { return *bank_; }
  const vpmu_policy& policy() const { return *policy_; }
  Mask present() const { return bit(count_) - 1; }

  vpmu_status check_policy(const vpmu_policy& policy) const {
    return check(policy, limits(*bank_, count_));
  }

  void set_policy(const vpmu_policy& policy) {
    policy_ = &policy;
    core_.set_policy(policy, bank_->clock_hz);
    registers().reprogram();
  }

  // The operator may have written a counter meanwhile.
  Work load(Cpu<Bank>& cpu) {
    registers().update_alert();
    return core_.load(cpu);
  }

  Work unload(bool idle) {
    pause_counting();
    counters().detach();
    counters().set_running(true);
    return core_.suspend(idle);
  }

  Work interrupt() {
    pause_counting();
    return resume_counting();
  }

  Work timer() {
    pause_counting();
    counters().rotate_if_due();
    registers().update_alert();  // A new turn brings estimates up to date, which may overflow.
    const Work work = resume_counting();
    return work | core_.renew_timer();
  }

  uint64_t read_counter(unsigned index) { return counters().read(index) & ones(32); }
  void write_counter(unsigned index, uint64_t value) { counters().write(index, value & ones(32)); }

  unsigned event_of(unsigned index) const { return events_[index]; }
  bool allowed(unsigned event) const { return !measurable(event) || allows(*policy_, event); }

 protected:
  GuestCounters<Bank>& counters() { return core_.counters(); }

  // Comes first whenever the guest has run. One register may govern many counters, and one
  // counter may freeze the rest, so they all stand still until resume_counting().
  void pause_counting() {
    counters().set_running(false);
    counters().collect_overflows();
    registers().update_alert();
  }

  Work resume_counting() {
    counters().set_running(true);
    return core_.take_work();
  }

  void select(unsigned index, const Selection& selection) {
    if (index != kHiddenCounter) {
      events_[index] = static_cast<uint16_t>(selection.event);
    }
    const bool counts =
        measurable(selection.event) && allowed(selection.event) && selection.states != 0;
    counters().select(index, counts ? Source::kHardware : Source::kNothing,
                      counts ? Bank::config(selection) : 0);
  }

  // The counters that have overflowed since the last call.
  Mask take_overflows() {
    const Mask flags = counters().overflowed();
    counters().set_overflowed(flags & kAlert);
    return flags & ~kAlert;
  }

  // Whether the guest's registers ask for the interrupt.
  bool alert() const { return (core_.counters().overflowed() & kAlert) != 0; }
  void set_alert(bool alert) {
    counters().set_overflowed(with(counters().overflowed(), lowest(kAlert), alert));
  }

 private:
  // The one overflow flag that the core turns into an interrupt. No counter has its number.
  static constexpr Mask kAlert = bit(30);

  static constexpr bool measurable(unsigned event) {
    return event != VPMU_EVENT_NONE && event <= VPMU_MAX_EVENT;
  }

  Registers& registers() { return static_cast<Registers&>(*this); }

  Vcpu<Bank> core_;
  const vpmu_bank* bank_;
  const vpmu_policy* policy_;
  uint8_t count_;
  uint16_t events_[kMaxCounters] = {};
};

}  // namespace vpmu::portable
