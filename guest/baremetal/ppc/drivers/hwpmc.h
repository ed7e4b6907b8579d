// SPDX-License-Identifier: MIT
// A driver that makes the register accesses of FreeBSD's hwpmc.
#pragma once

#include "pmu.h"

namespace guest {

constexpr unsigned kHwpmcFamilies = kMpc7450 | kPpc970 | kPower | kE500;

// Neither means both.
constexpr unsigned kInUser = 1, kInKernel = 2;

struct HwpmcCounter {
  unsigned selector;
  unsigned modes;
  uint32_t period;  // 0 when it counts rather than samples.
  uint32_t overflows;
  unsigned room;  // For more samples.
  unsigned samples, samples_in_user_mode, samples_in_glide;
  uint32_t overshoot;  // The sum of how far past the overflow the handler found it.
};

extern struct Hwpmc {
  HwpmcCounter counter[kMaxCounters];
  unsigned handled, ignored;
} hwpmc;

void hwpmc_init();

// Says whether the counter can take the event. If so it is ready to start.
bool hwpmc_allocate(unsigned n, Event event, unsigned modes, uint32_t period);
void hwpmc_start(unsigned n);
void hwpmc_stop(unsigned n);

// A count, or for a sampling counter the events until its next sample.
uint64_t hwpmc_read(unsigned n);
void hwpmc_write(unsigned n, uint64_t value);

}  // namespace guest
