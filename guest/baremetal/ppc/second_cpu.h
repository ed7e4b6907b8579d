// SPDX-License-Identifier: MIT
// Two vCPUs on the emulator's one thread. It divides the time until the next timer between them,
// so the second's decrementer sets how often they switch.
#pragma once

namespace guest {

constexpr unsigned kIdleTicks = 4000;

// Set when the job should return.
extern volatile bool enough;

// Has the second CPU run `function` once, with interrupts off.
void second_cpu_begin(void (*function)());
void second_cpu_finish();

}  // namespace guest
