// SPDX-License-Identifier: MIT
#include "measurements.h"

#include <bit>
#include <cstring>

#include "journal.h"
#include "milestone.h"

namespace property {
namespace {

Milestone exact_sum("the samples' periods add up to exactly the events");
Milestone overshoot("a sample carries an overshoot into the next");
Milestone stretched("a period is stretched");
Milestone timer_sample("the timer takes a sample");
Milestone alarm_rang("an alarm rings");
Milestone alarm_displaced("a guest takes the alarm's slot");
Milestone exact_usage("a usage count is exact");

}  // namespace

// ---- What should have been counted

void Measurements::set_room(unsigned slots) {
  room_ = slots;
  for (Count& count : counts_) {
    count.has_room = count.on && slots != 0;
    count.ever_crowded |= count.on && slots == 0;
    slots -= count.has_room ? 1 : 0;
  }
}

void Measurements::count(const Event& event) {
  for (Count& count : counts_) {
    const unsigned worth = count.on ? board_.worth(event, count.event, count.modes) : 0;
    count.most += worth;
    count.least += count.has_room ? worth : 0;
  }
}

bool Measurements::count_perhaps(const Event& event, uint64_t times) {
  bool any = false;
  for (Count& count : counts_) {
    const unsigned worth = count.on ? board_.worth(event, count.event, count.modes) : 0;
    count.most += times * worth;
    any |= worth != 0;
  }
  return any;
}

void Measurements::pass(uint64_t ticks) {
  samples_.ticks += counts_[kSampler].has_room ? ticks : 0;
}

void Measurements::begin(Role role, unsigned event, unsigned modes) {
  counts_[role] = {event, modes, true};
  set_room(room_);
}

void Measurements::end(Role role) {
  counts_[role].on = false;
  set_room(room_);
}

void Measurements::check(Role role, uint64_t counted) const {
  const Count& count = counts_[role];
  require(count.least <= counted && counted <= count.most,
          "the host's count {} is {}, and should be from {} to {}", role, counted, count.least,
          count.most);
}

void Measurements::check_served() {
  require(!counts_[kAlarm].on || counts_[kAlarm].least < alarm_after_, "the alarm is overdue");
  if (const Count& count = counts_[kSampler]; count.on) {
    samples_.none_due_at = count.least;
    require(samples_.period == 0 || count.least < samples_.sum + samples_.period,
            "a sample is overdue: {} events, and periods of {} in all", count.least, samples_.sum);
  }
}

// ---- Starting and stopping

unsigned Measurements::random_event() {
  return random_.pick({board_.cycles(), board_.instructions()});
}

// At least one of the guest's, which is what the portable bank needs.
unsigned Measurements::random_modes() { return random_.between(2, VPMU_MODES); }

void Measurements::change(vpmu_cpu* cpu) {
  const unsigned choice = random_.below(8);
  if (choice == 0) {
    counts_[kAlarm].on ? stop_alarm(cpu, false) : start_alarm(cpu);
  } else if (choice == 1) {
    counts_[kCycles].on ? stop_usage(cpu) : start_usage(cpu);
  } else if (!sampling_ || choice == 2) {
    start_sampler(cpu);
  } else if (choice == 3) {
    stop_sampler(cpu);
  } else {
    const bool on = choice > 4;
    note("  the sampler is suspended: {}", {!on});
    // It may count while the library is at it.
    counts_[kSampler].on |= on;
    vpmu_sampler_suspend(cpu, !on);
    counts_[kSampler].on = on;
    set_room(room_);
  }
}

void Measurements::stop_all(vpmu_cpu* cpu) {
  if (counts_[kAlarm].on) {
    stop_alarm(cpu, false);
  }
  if (counts_[kCycles].on) {
    stop_usage(cpu);
  }
  if (sampling_) {
    stop_sampler(cpu);
  }
}

void Measurements::serve(vpmu_cpu* cpu, unsigned bits) {
  require((bits & VPMU_INTERRUPT_STUCK) == 0, "the interrupt is reported as stuck");
  if ((bits & VPMU_INTERRUPT_SAMPLE) != 0) {
    require(counts_[kSampler].on, "a sample is due while the sampler is off");
    check_sample(record(cpu));
  }
  if ((bits & VPMU_INTERRUPT_ALARM) != 0) {
    require(counts_[kAlarm].on, "an alarm rings that is not set");
    stop_alarm(cpu, true);
  }
}

// ---- The sampler

void Measurements::start_sampler(vpmu_cpu* cpu) {
  vpmu_sampling sampling{};
  if (random_.one_in(6)) {
    sampling.frequency = random_.between(1000, VPMU_MAX_FREQUENCY);
  } else {
    sampling.period = random_.between(1, 40);
  }
  sampling.event = random_event();
  sampling.modes = random_modes();
  note("  the sampler starts: event {}, modes {}, period {}, frequency {}",
       {sampling.event, sampling.modes, sampling.period, sampling.frequency});
  vpmu_sampler_start(cpu, &sampling, &ring_, words_.data(), words_.size());
  sampling_ = true;
  samples_ = {sampling.period};
  begin(kSampler, sampling.event, sampling.modes);
  vpmu_sampler_suspend(cpu, false);
}

void Measurements::stop_sampler(vpmu_cpu* cpu) {
  note("  the sampler stops");
  vpmu_sampler_stop(cpu);
  sampling_ = false;
  end(kSampler);
  vpmu_sampler_stats stats;
  vpmu_sampler_get_stats(cpu, &stats);
  require(stats.taken == samples_.taken && stats.lost == 0,
          "the sampler reports {} samples and {} lost, of {}", stats.taken, stats.lost,
          samples_.taken);
}

// Takes the sample in a mode that is being sampled, and reads it back from the ring.
vpmu_sample_record Measurements::record(vpmu_cpu* cpu) {
  const uint64_t pc = ++samples_.taken;
  vpmu_sample sample{};
  sample.addresses = &pc;
  sample.frames[std::countr_zero(counts_[kSampler].modes)] = 1;
  vpmu_sampler_record(cpu, &sample);

  std::array<uint64_t, sizeof(vpmu_sample_record) / 8 + 1> words;
  for (uint64_t& word : words) {
    word = words_[ring_.tail++ % words_.size()];
  }
  require(ring_.tail == ring_.head && words.back() == pc, "the ring does not hold the one sample");
  vpmu_sample_record record;
  std::memcpy(&record, words.data(), sizeof(record));
  return record;
}

void Measurements::check_sample(const vpmu_sample_record& sample) {
  const Count& count = counts_[kSampler];
  note("  a sample: period {}, flags {}", {sample.period, sample.flags});
  if ((sample.flags & VPMU_SAMPLE_TIMER) != 0) {
    require(count.ever_crowded, "the timer took a sample, though the sampler had a slot");
    timer_sample.reach();
    return;
  }
  samples_.sum += sample.period;
  require(samples_.none_due_at < samples_.sum && samples_.sum <= count.most,
          "the periods add up to {}, which should be above {} and at most {}", samples_.sum,
          samples_.none_due_at, count.most);
  exact_sum.reach(samples_.none_due_at + 1 == count.most);
  overshoot.reach(samples_.sum < count.least);
  stretched.reach((sample.flags & VPMU_SAMPLE_THROTTLED) != 0);

  if (samples_.ticks <= kClockHz / VPMU_MAX_FREQUENCY) {
    samples_.period = 0;
  }
  samples_.ticks = 0;
  require(samples_.period == 0 || (sample.flags == 0 && sample.period % samples_.period == 0),
          "a period of {} was stretched without need", samples_.period);
}

// ---- The alarm and the usage count

void Measurements::start_alarm(vpmu_cpu* cpu) {
  const unsigned event = random_event();
  const unsigned modes = random_modes();
  alarm_after_ = random_.between(1, 200);
  note("  the alarm starts: event {}, modes {}, after {}", {event, modes, alarm_after_});
  begin(kAlarm, event, modes);
  vpmu_alarm_start(cpu, event, modes, alarm_after_);
}

void Measurements::stop_alarm(vpmu_cpu* cpu, bool rang) {
  note("  the alarm stops");
  uint64_t counted = 0;
  const bool whole = vpmu_alarm_stop(cpu, &counted);
  check(kAlarm, counted);
  require(whole || counts_[kAlarm].ever_crowded, "the alarm lost a slot that was free");
  require(!whole || !rang || counted >= alarm_after_, "the alarm rang early, after {}", counted);
  (whole ? alarm_rang : alarm_displaced).reach(rang);
  end(kAlarm);
}

void Measurements::start_usage(vpmu_cpu* cpu) {
  note("  the usage count starts");
  constexpr unsigned kGuest = 1U << VPMU_MODE_KERNEL | 1U << VPMU_MODE_USER;
  begin(kCycles, board_.cycles(), kGuest);
  begin(kInstructions, board_.instructions(), kGuest);
  vpmu_usage_start(cpu);
}

void Measurements::stop_usage(vpmu_cpu* cpu) {
  note("  the usage count stops");
  vpmu_usage usage{};
  vpmu_usage_stop(cpu, &usage);
  check(kCycles, usage.cycles);
  check(kInstructions, usage.instructions);
  exact_usage.reach(usage.instructions != 0 && !counts_[kInstructions].ever_crowded);
  end(kCycles);
  end(kInstructions);
}

}  // namespace property
