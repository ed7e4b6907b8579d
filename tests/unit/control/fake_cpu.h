// SPDX-License-Identifier: MIT
#pragma once

#include "vpmu/control.h"

// As much of a CPU as a watch uses. fake_cpu.cpp has the library's calls on it.
struct vpmu_cpu {
  vpmu_break_condition alarm{};  // All zeroes unless it is set.
  uint64_t events = 0;           // Since the alarm was set.
  bool displaced = false;
  bool sampling = false;
  bool counts_usage = false;
};
