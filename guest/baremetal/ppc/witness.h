// SPDX-License-Identifier: MIT
// The second CPU counts loops of known length on every counter, whatever the first does.
#pragma once

#include <cstdint>

namespace guest {

// Returns once it is counting. A change of `*progress` tells it that the first CPU has run.
void witness_begin(const volatile uint64_t* progress);

// Stops it, reports its figures and expects no error.
void witness_finish();

// For the PMU's handler: ends the interrupt and returns true if it is the second CPU's.
bool witness_takes_interrupt();

}  // namespace guest
