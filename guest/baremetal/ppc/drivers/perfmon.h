// SPDX-License-Identifier: MIT
// A driver that makes the register accesses of XNU's perfmon. A thread's PMU is in the registers
// only while it runs in user mode: every exception saves it, and all else works on the copy.
#pragma once

#include "pmu.h"

namespace guest {

constexpr unsigned kPerfmonFamilies = kClassic | kPpc970;

// On the others the driver does not trust the interrupt.
constexpr unsigned kPerfmonInterrupts = kMpc7450 | kPpc970;

struct Thread {
  word mmcr0, mmcr1, mmcr2;
  uint32_t low[kMaxCounters];
  uint32_t high[kMaxCounters];  // From bit 31 up.
  bool wants_breakpoint;        // When a whole count overflows.
  word stopped_at, sampled_at;  // SRR0 and SIAR at that breakpoint.
};

// Done in this order.
constexpr unsigned kStop = 1, kClear = 2, kWrite = 4, kRead = 8, kStart = 16;

void perfmon_enable(Thread* thread);
void perfmon_set_event(Thread* thread, unsigned n, unsigned selector);
void perfmon_control(Thread* thread, unsigned actions, uint64_t counts[kMaxCounters]);

// Switches to the thread, until it is done or meets its breakpoint.
void perfmon_run(Thread* thread, routine* function, word argument);

}  // namespace guest
