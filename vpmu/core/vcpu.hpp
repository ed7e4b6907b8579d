// SPDX-License-Identifier: MIT
#pragma once

#include "core/guest_counters.hpp"
#include "core/line.hpp"
#include "core/policy.hpp"

namespace vpmu {

// What every architecture's virtual PMU is built on: the counters, the interrupt that they raise,
// and the timer that both need. Functions that return `unsigned` return the port's work.
template <CounterBank Bank>
class Vcpu {
 public:
  explicit Vcpu(Estimate* estimates) : counters_(estimates) {}

  GuestCounters<Bank>& counters() { return counters_; }
  const GuestCounters<Bank>& counters() const { return counters_; }

  void set_policy(const vpmu_policy& policy, uint64_t clock_hz) {
    counters_.set_share(policy.counters, policy.physical, clock_hz);
    line_.set_rate(irq_rate(policy), clock_hz);
  }

  // Those of `counters` that a policy numbers.
  static constexpr Mask shared(Mask counters) { return counters & ~Bank::kDedicated; }

  Mask interrupts_enabled() const { return interrupts_enabled_; }
  void set_interrupts_enabled(Mask counters) { interrupts_enabled_ = counters; }

  bool line() const { return line_.high(); }

  // Whether it could run without being loaded, until it next touches its registers.
  bool dormant() const {
    return counters_.enabled() == 0 && !wants_line() && !line() && !line_.in_debt();
  }

  unsigned load(Cpu<Bank>& cpu) {
    counters_.attach(cpu);
    return resume();
  }

  unsigned unload(bool idle) {
    counters_.detach();
    return suspend(idle);
  }

  // The part of load() that is not the counters'.
  unsigned resume() {
    line_.forget_timer();
    may_wake_ = true;
    return timeless() ? settle() : resume_clocks();
  }

  // The same of unload(). The line is left for the next load, since only then can the port reach
  // the guest's interrupt controller. An idle guest that is owed an interrupt gets a deadline.
  unsigned suspend(bool idle) {
    may_wake_ = idle;
    return timeless() ? 0 : suspend_clocks(idle);
  }

  unsigned interrupt() {
    counters_.collect();
    return settle();
  }

  unsigned resample() {
    const unsigned work = line_.lower();
    return work | settle();
  }

  unsigned timer() {
    counters_.collect();
    counters_.rotate_if_due();
    return renew_timer();
  }

  // The part of timer() that is not the counters'.
  unsigned renew_timer() {
    line_.forget_timer();
    return settle() | VPMU_WORK_TIMER;
  }

  uint64_t deadline() const {
    const uint64_t turn = counters_.deadline();
    const uint64_t rise = may_wake_ && wants_line() && !line() ? line_.next_rise() : 0;
    return turn == 0 || (rise != 0 && rise < turn) ? rise : turn;
  }

  void count_trap() { ++traps_; }

  // Ends every call that may have changed the guest's registers.
  unsigned settle() {
    if (!counters_.deadline_moved() && wants_line() == line()) [[likely]] {
      return 0;
    }
    return find_work();
  }

  void get_stats(vpmu_vcpu_stats& stats) const {
    stats = {.traps = traps_,
             .interrupts = line_.rises(),
             .delayed_interrupts = line_.delays(),
             .peak_physical = counters_.peak_held(),
             .stopped = counters_.stopped()};
  }

 private:
  bool wants_line() const {
    return (counters_.overflowed() & interrupts_enabled_) != 0 && counters_.running();
  }

  // It has no deadline, and nothing that depends on how long it is away.
  bool timeless() const {
    return !line_.in_debt() && !counters_.rotates() &&
           (counters_.overflowed() & interrupts_enabled_) == 0;
  }

  [[gnu::noinline]] unsigned resume_clocks() {
    line_.resume(Bank::now());
    const unsigned work = settle();
    return work | (deadline() != 0 ? VPMU_WORK_TIMER : 0);
  }

  [[gnu::noinline]] unsigned suspend_clocks(bool idle) {
    line_.suspend(Bank::now(), !idle);
    return deadline() != 0 ? VPMU_WORK_TIMER : 0;
  }

  [[gnu::noinline]] unsigned find_work() {
    unsigned work = 0;
    if (counters_.deadline_moved()) {
      counters_.forget_deadline_moved();
      line_.forget_timer();
      work = VPMU_WORK_TIMER;
    }
    if (wants_line() != line()) {
      work |= line() ? line_.lower() : line_.raise(Bank::now());
    }
    return work;
  }

  GuestCounters<Bank> counters_;
  Line line_;
  Mask interrupts_enabled_ = 0;
  bool may_wake_ = true;
  uint64_t traps_ = 0;
};

}  // namespace vpmu
