// SPDX-License-Identifier: MIT
// A driver that makes the register accesses of XNU's perfmon. A thread's PMU is in the registers
// only while it runs in user mode: every exception saves it, and all else works on the copy.
#pragma once

#include "pmu.h"

enum { PERFMON_FAMILIES = CLASSIC | PPC970 };

// On the others the driver does not trust the interrupt.
enum { PERFMON_INTERRUPTS = MPC7450 | PPC970 };

struct thread {
  word mmcr0, mmcr1, mmcr2;
  uint32_t low[MAX_COUNTERS];
  uint32_t high[MAX_COUNTERS];  // From bit 31 up.
  bool wants_breakpoint;        // When a whole count overflows.
  word stopped_at, sampled_at;  // SRR0 and SIAR at that breakpoint.
};

// Done in this order.
enum { STOP = 1, CLEAR = 2, WRITE = 4, READ = 8, START = 16 };

void perfmon_enable(struct thread* thread);
void perfmon_set_event(struct thread* thread, unsigned n, unsigned selector);
void perfmon_control(struct thread* thread, unsigned actions, uint64_t counts[MAX_COUNTERS]);

// Switches to the thread, until it is done or meets its breakpoint.
void perfmon_run(struct thread* thread, routine* function, word argument);
