// SPDX-License-Identifier: MIT
// Takes the PMU's interrupt and counts it. Interrupts are masked outside these functions.
#pragma once

#include <cstdint>

namespace guest::listener {

// Starts from zero. The handler leaves the overflow flags alone for its first `ignored` calls;
// each later call clears the lowest flag that is set.
void start(unsigned ignored = 0);

// Unmasks interrupts for long enough to take any that is due. Returns the total since start().
unsigned taken();

// Sets the cycle counter's overflow flag, its interrupt enable and PMCR.E.
void raise_line();

}  // namespace guest::listener
