// SPDX-License-Identifier: MIT
#pragma once

#include "core/guest_counters.hpp"
#include "core/line.hpp"
#include "core/policy.hpp"

namespace vpmu {

// What every architecture's virtual PMU is built on: the counters, the interrupt that they raise,
// and the timer that both need.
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
  static constexpr Mask without_dedicated(Mask counters) { return counters & ~Bank::kDedicated; }

  Mask interrupts_enabled() const { return interrupts_enabled_; }
  void set_interrupts_enabled(Mask counters) { interrupts_enabled_ = counters; }

  bool line() const { return line_.high(); }

  // Whether it could run without being loaded, until it next touches its registers.
  bool dormant() const {
    return counters_.enabled() == 0 && !wants_line() && !line() && !line_.in_debt();
  }

  Work load(Cpu<Bank>& cpu) {
    counters_.attach(cpu);
    return resume();
  }

  Work unload(bool idle) {
    counters_.detach();
    return suspend(idle);
  }

  // The part of load() that is not the counters'.
  Work resume() {
    line_.forget_timer();
    may_wake_ = true;
    return depends_on_time() ? resume_clocks() : take_work();
  }

  // The same of unload(). The line is left for the next load, since only then can the port reach
  // the guest's interrupt controller. An idle guest that is owed an interrupt gets a deadline.
  Work suspend(bool idle) {
    may_wake_ = idle;
    return depends_on_time() ? suspend_clocks(idle) : Work::kNone;
  }

  Work interrupt() {
    counters_.collect_overflows();
    return take_work();
  }

  Work resample() {
    const Work work = line_.lower();
    return work | take_work();
  }

  Work timer() {
    counters_.collect_overflows();
    counters_.rotate_if_due();
    return renew_timer();
  }

  // The part of timer() that is not the counters'.
  Work renew_timer() {
    line_.forget_timer();
    return take_work() | Work::kTimer;
  }

  uint64_t deadline() const {
    const uint64_t turn = counters_.deadline();
    const uint64_t rise = may_wake_ && wants_line() && !line() ? line_.next_rise() : 0;
    return turn == 0 || (rise != 0 && rise < turn) ? rise : turn;
  }

  void count_trap() { ++traps_; }

  // Moves the line to where the guest's registers want it. Ends every call that may change them.
  Work take_work() {
    if (!counters_.deadline_moved() && wants_line() == line()) [[likely]] {
      return Work::kNone;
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

  auto& context() const { return context_; }

 private:
  bool wants_line() const {
    return (counters_.overflowed() & interrupts_enabled_) != 0 && counters_.running();
  }

  // It may have a deadline, or be affected by how long it is away.
  bool depends_on_time() const {
    return line_.in_debt() || counters_.rotates() ||
           (counters_.overflowed() & interrupts_enabled_) != 0;
  }

  [[gnu::noinline]] Work resume_clocks() {
    line_.resume(Bank::now());
    const Work work = take_work();
    return work | (deadline() != 0 ? Work::kTimer : Work::kNone);
  }

  [[gnu::noinline]] Work suspend_clocks(bool idle) {
    line_.suspend(Bank::now(), !idle);
    return deadline() != 0 ? Work::kTimer : Work::kNone;
  }

  [[gnu::noinline]] Work find_work() {
    Work work = Work::kNone;
    if (counters_.deadline_moved()) {
      counters_.forget_deadline_moved();
      line_.forget_timer();
      work = Work::kTimer;
    }
    if (wants_line() != line()) {
      work = work | (line() ? line_.lower() : line_.raise(Bank::now()));
    }
    return work;
  }

  GuestCounters<Bank> counters_;
  Line line_;
  Mask interrupts_enabled_ = 0;
  bool may_wake_ = true;
  uint64_t traps_ = 0;
  [[no_unique_address]] mutable ForAssertions<VcpuContext<Cpu<Bank>>> context_;
};

}  // namespace vpmu
