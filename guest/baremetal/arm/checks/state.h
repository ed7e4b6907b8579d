// SPDX-License-Identifier: MIT
// All of the PMU's writable state at once.
#pragma once

#include <array>
#include <cstdint>

#include "pmu_registers.h"

namespace guest::state {

// By Reg::index(); 0 for what does not exist or can't be written.
using Snapshot = std::array<uint64_t, Reg::kCount>;

Snapshot capture();
void expect_unchanged(const Snapshot& before);
inline void expect_zero() { expect_unchanged({}); }

// Makes every register non-zero. PMCR.E stays clear, and user level may write nothing.
void fill();

}  // namespace guest::state
