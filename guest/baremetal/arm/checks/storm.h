// SPDX-License-Identifier: MIT
// Overflow interrupts as fast as the host gives them, with a handler that often ignores the cause.
#pragma once

#include <cstdint>

namespace guest::storm {

// Installs the handler. Interrupts are masked outside these functions. raise() waits for so many
// spins of 10,000 instructions, of which the default rate allows an interrupt in each.
void start(uint64_t spins = 4000);

// Takes what the PMU, in whatever state it is, has pending.
void take_pending();

// Makes the cycle counter overflow again and again, and expects a run of interrupts.
void raise();

void report_totals();

}  // namespace guest::storm
