// SPDX-License-Identifier: MIT
// What the architecture says about this PMU, and steps that many checks take.
#pragma once

#include <cstdint>

#include "arch.h"

namespace guest {

using arch::read;
using arch::write;

namespace pmu {

// Reads what the functions below rely on. The machine must have a PMU.
void identify();

const arch::Features& features();
bool has(unsigned version);

// The number of event counters.
unsigned counters();

// One bit for each event counter and for the cycle counter.
uint64_t all_counters();

// The bits of an event counter, and of the cycle counter, that the kernel can reach.
uint64_t counter_bits();
constexpr uint64_t kCycleBits = arch::register_bits();

// The bits of PMUSERENR that exist, and the least of them that give what `permission` does.
uint64_t user_enable_bits();
uint64_t granting(uint64_t permission);

// PMCEID0 and, above it, PMCEID1, without their extended events.
uint64_t common_events();

// Whether a counter with this filter counts at a Non-secure `level`.
bool counts_at(Level level, uint64_t filter);

// Stops everything, and zeroes every register.
void reset();

// Gives event counter `n` a type and a value, and enables it. PMCR.E stays as it is.
void program(unsigned n, uint64_t type, uint64_t value = 0);

// Enables every counter with `filter`, the event counters for instructions.
void count_on_all(uint64_t filter);

// Sets PMCR.E for some 10,000 instructions, and returns their exact number.
uint64_t run_briefly(Level level = Level::kKernel);

// An access to a PMU register that may fault.
arch::Outcome try_read(Level level, Reg reg);
arch::Outcome try_write(Level level, Reg reg, uint64_t value);

}  // namespace pmu
}  // namespace guest
