// SPDX-License-Identifier: MIT
// Overflow interrupts as fast as the host gives them, with a handler that often ignores the cause.
#pragma once

namespace guest::storm {

// Installs the handler. Interrupts are masked outside these functions.
void start();

// Takes what the PMU, in whatever state it is, has pending.
void take_pending();

// Makes the cycle counter overflow again and again, and expects a run of interrupts.
void raise();

void report_totals();

}  // namespace guest::storm
