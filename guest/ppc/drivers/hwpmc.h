// SPDX-License-Identifier: MIT
// A driver that makes the register accesses of FreeBSD's hwpmc.
#pragma once

#include "pmu.h"

enum { HWPMC_FAMILIES = MPC7450 | PPC970 | POWER | E500 };

// Neither means both.
enum { IN_USER = 1, IN_KERNEL = 2 };

struct hwpmc_counter {
  unsigned selector;
  unsigned modes;
  uint32_t period;  // 0 when it counts rather than samples.
  uint32_t overflows;
  unsigned room;  // For more samples.
  unsigned samples, samples_in_user_mode, samples_in_glide;
  uint32_t overshoot;  // The sum of how far past the overflow the handler found it.
};

extern struct hwpmc {
  struct hwpmc_counter counter[MAX_COUNTERS];
  unsigned handled, ignored;
} hwpmc;

void hwpmc_init(void);

// Says whether the counter can take the event. If so it is ready to start.
bool hwpmc_allocate(unsigned n, enum event event, unsigned modes, uint32_t period);
void hwpmc_start(unsigned n);
void hwpmc_stop(unsigned n);

// A count, or for a sampling counter the events until its next sample.
uint64_t hwpmc_read(unsigned n);
void hwpmc_write(unsigned n, uint64_t value);
