// SPDX-License-Identifier: MIT
#pragma once

#include "core/host_counters.hpp"
#include "core/period.hpp"
#include "core/ring_writer.hpp"

namespace vpmu {

// One CPU's samples: when the next is due, by the counter or by the timer, and what each says.
template <CounterBank Bank>
class Sampler {
 public:
  Sampler() = default;
  Sampler(const vpmu_sampling& sampling, const Period& period, const RingWriter& ring)
      : period_(period),
        ring_(ring),
        reloaded_with_(reload::before_overflow(period.events())),
        timer_due_(period.ticks()),
        modes_(sampling.modes),
        call_chains_(sampling.call_chains) {}

  const RingWriter& ring() const { return ring_; }
  uint64_t first_value() const { return reloaded_with_; }

  // The timer's time adds up over a guest's turns on the CPU, however short they are.
  void use_timer(bool used, uint64_t now) { on_timer_.set_started(used, now); }

  // On the port's clock; 0 for none.
  uint64_t deadline(uint64_t now) const {
    if (!on_timer_.started()) {
      return 0;
    }
    const uint64_t time = on_timer_.read(now);
    return timer_due_ > time ? now + (timer_due_ - time) : 1;
  }

  bool timer_due(uint64_t now) const {
    return on_timer_.started() && on_timer_.read(now) >= timer_due_;
  }

  // The counters have been stopped since `time`. The sample's own cost counts towards no period,
  // so however slow it is, the interrupted code gets on.
  void record_overflow(HostCounters<Bank>& counters, const vpmu_sample& sample, uint64_t time) {
    const uint64_t overshoot = counters.read(kSampler);
    const uint64_t period = period_.events();
    const uint8_t flags = period_.stretched() ? VPMU_SAMPLE_THROTTLED : 0;
    period_.adjust(overshoot - reloaded_with_, counters.ticks(kSampler, time) - reloaded_at_);
    reloaded_with_ = reload::next_period(overshoot, period_.events());
    counters.write(kSampler, reloaded_with_);

    const uint64_t carried = reloaded_with_ + period_.events();
    write(sample, time, period + overshoot - carried, flags);
    reloaded_at_ = counters.ticks(kSampler, Bank::now());
  }

  void record_timer(const vpmu_sample& sample, uint64_t time) {
    write(sample, time, period_.events(),
          VPMU_SAMPLE_TIMER | (period_.stretched() ? VPMU_SAMPLE_THROTTLED : 0));
    const uint64_t earliest = on_timer_.read(Bank::now()) + period_.least_ticks() / 2;
    timer_due_ += period_.ticks();
    timer_due_ = timer_due_ > earliest ? timer_due_ : earliest;
  }

 private:
  void write(const vpmu_sample& sample, uint64_t time, uint64_t period, uint8_t flags) {
    unsigned mode = innermost(sample, VPMU_MODE_HYPERVISOR);
    const uint64_t* addresses = sample.addresses;
    // A counter that leaves out the hypervisor overflowed in the guest, just before it trapped.
    if (mode == VPMU_MODE_HYPERVISOR && !has(modes_, mode) && (flags & VPMU_SAMPLE_TIMER) == 0) {
      addresses += sample.frames[mode];
      mode = innermost(sample, VPMU_MODE_KERNEL);
    }
    if (!has(modes_, mode)) {
      return;
    }

    vpmu_sample_record record{
        {},    time, period, sample.serial, sample.asid, sample.vcpu, static_cast<uint8_t>(mode),
        flags, {},   0};
    record.frames[mode] = 1;
    for (; call_chains_ && mode < VPMU_NR_MODES; ++mode) {
      record.frames[mode] = sample.frames[mode];
    }
    ring_.write(record, sample, addresses);
  }

  // VPMU_NR_MODES if there is none.
  static unsigned innermost(const vpmu_sample& sample, unsigned mode) {
    while (mode < VPMU_NR_MODES && sample.frames[mode] == 0) {
      ++mode;
    }
    return mode;
  }

  Period period_;
  RingWriter ring_;
  uint64_t reloaded_with_ = 0;
  uint64_t reloaded_at_ = 0;  // On the counter's own time.
  Stopwatch on_timer_;
  uint64_t timer_due_ = 0;  // On on_timer_.
  Mask modes_ = 0;
  bool call_chains_ = false;
};

}  // namespace vpmu
