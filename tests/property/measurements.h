// SPDX-License-Identifier: MIT
#pragma once

#include "board.h"

namespace property {

// One CPU's alarm, sampler and usage count, and what each should have counted.
class Measurements {
 public:
  Measurements(Board& board, Random& random) : board_(board), random_(random) {}

  // Starts, suspends or stops one of them.
  void change(vpmu_cpu* cpu);
  void stop_all(vpmu_cpu* cpu);

  // The loaded guest leaves at least this many slots from now on.
  void set_room(unsigned slots);

  void count(const Event& event);
  // These happened inside the library, which stops its counters while it moves them.
  // Returns whether any counts such events.
  bool count_perhaps(const Event& event, uint64_t times);
  void pass(uint64_t ticks);

  // Does what the VPMU_INTERRUPT_* bits ask.
  void serve(vpmu_cpu* cpu, unsigned bits);
  // No interrupt or timer is waiting, so nothing may be overdue.
  void check_served();

 private:
  // The bounds differ only by events in the library, or while the guest may have had the slot.
  struct Count {
    unsigned event = 0;
    unsigned modes = 0;
    bool on = false;
    bool has_room = false;
    bool ever_crowded = false;
    uint64_t least = 0;
    uint64_t most = 0;
  };

  // In order of precedence.
  enum Role { kAlarm, kSampler, kCycles, kInstructions, kRoles };

  struct Samples {
    uint64_t period = 0;  // 0 for a frequency, and once that the period may have been stretched.
    uint64_t sum = 0;
    uint64_t none_due_at = 0;  // What had been counted when no sample was last found due.
    uint64_t ticks = 0;        // On a slot, since the last.
    uint64_t taken = 0;
  };

  void begin(Role role, unsigned event, unsigned modes);
  void end(Role role);
  void check(Role role, uint64_t counted) const;
  unsigned random_event();
  unsigned random_modes();

  void start_sampler(vpmu_cpu* cpu);
  void stop_sampler(vpmu_cpu* cpu);
  vpmu_sample_record record(vpmu_cpu* cpu);
  void check_sample(const vpmu_sample_record& sample);
  void start_alarm(vpmu_cpu* cpu);
  void stop_alarm(vpmu_cpu* cpu, bool rang);
  void start_usage(vpmu_cpu* cpu);
  void stop_usage(vpmu_cpu* cpu);

  Board& board_;
  Random& random_;
  unsigned room_ = 0;
  std::array<Count, kRoles> counts_;
  uint64_t alarm_after_ = 0;
  bool sampling_ = false;
  Samples samples_;
  vpmu_ring ring_{};
  std::array<uint64_t, 256> words_{};
};

}  // namespace property
