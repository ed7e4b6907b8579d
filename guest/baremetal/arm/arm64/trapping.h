// SPDX-License-Identifier: MIT
// Instructions that a hypervisor traps, and that have nothing to do with the PMU.
#pragma once

namespace guest::arch {

// With a barrier, or QEMU would charge the trap for the instructions that follow.
inline void read_id_register() { asm volatile("mrs xzr, id_aa64isar0_el1; isb"); }

inline void wait_for_interrupt() { asm volatile("wfi"); }

}  // namespace guest::arch
