// SPDX-License-Identifier: MIT
#pragma once

#include "core/work.hpp"

namespace vpmu {

// A vCPU's overflow interrupt: a level that follows the guest's registers, except that a rise
// past the permitted rate is delayed. Time spent preempted earns no interrupts.
class Line {
 public:
  // A sixty-fourth of the rate may come in a burst, so that counters that overflow close together
  // are not delayed. The steady rate is lower by as much, so no second holds more than `rate`.
  void set_rate(uint32_t rate, uint64_t clock_hz) {
    const uint32_t burst = rate / 64;
    const uint32_t steady = rate - burst;
    interval_ = (clock_hz + steady - 1) / steady;
    slack_ = burst * interval_;
    paid_until_ = 0;
    preempted_at_ = 0;
  }

  bool high() const { return high_; }
  uint64_t rises() const { return rises_; }
  uint64_t delays() const { return delays_; }

  // The earliest time at which the line may rise; never 0.
  uint64_t next_rise() const { return paid_until_ > slack_ ? paid_until_ - slack_ : 1; }

  Work lower() {
    high_ = false;
    return Work::kLine;
  }

  Work raise(uint64_t now) {
    if (now + slack_ < paid_until_) {
      delays_ += delaying_ ? 0 : 1;
      const bool asked = timer_asked_;
      delaying_ = timer_asked_ = true;
      return asked ? Work::kNone : Work::kTimer;
    }
    paid_until_ = (paid_until_ > now ? paid_until_ : now) + interval_;
    ++rises_;
    high_ = true;
    delaying_ = timer_asked_ = false;
    return Work::kLine;
  }

  // The port's timer may no longer stand at next_rise(), so the next delay asks for it again.
  void forget_timer() { timer_asked_ = false; }

  // Whether time matters to it; if not, suspend() and resume() can be left out.
  bool in_debt() const { return paid_until_ != 0; }

  void suspend(uint64_t now, bool preempted) {
    if (paid_until_ <= now) {
      paid_until_ = 0;
    }
    preempted_at_ = preempted && in_debt() ? now : 0;
  }

  void resume(uint64_t now) {
    if (preempted_at_ != 0) {
      paid_until_ += now - preempted_at_;
    }
  }

 private:
  uint64_t interval_ = 0;
  uint64_t slack_ = 0;
  uint64_t paid_until_ = 0;  // Each rise moves this on by interval_.
  uint64_t preempted_at_ = 0;
  uint64_t rises_ = 0;
  uint64_t delays_ = 0;
  bool high_ = false;
  bool delaying_ = false;  // The next rise is already counted in delays_.
  bool timer_asked_ = false;
};

}  // namespace vpmu
