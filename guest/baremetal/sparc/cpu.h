// SPDX-License-Identifier: MIT
// The processor and the hypervisor, as the guest's checks reach them.
#pragma once

#include <cstdint>

#include "sun4v.h"

namespace guest {

constexpr uint64_t kPcrPriv = 0x1;
constexpr uint64_t kPcrSupervisor = 0x2;
constexpr uint64_t kPcrUser = 0x4;
constexpr uint64_t kN1OverflowUpper = 1 << 9;
constexpr uint64_t kN2Hypervisor = 0x8;
constexpr uint64_t kN2TrapLower = 0x10;
constexpr uint64_t kN2TrapUpper = 0x20;
constexpr uint64_t kN2OverflowLower = 1 << 18;
constexpr uint64_t kN2OverflowUpper = 1UL << 31;
constexpr uint64_t kN2InstructionsLower = 0x2ff << 6;
constexpr uint64_t kN2InstructionsUpper = 0x2ff << 19;

constexpr uint64_t kTrapIllegalInstruction = 0x10;
constexpr uint64_t kTrapPrivilegedOpcode = 0x11;
constexpr uint64_t kTrapPrivilegedAction = 0x37;
constexpr uint64_t kTrapLevel15 = 0x4f;
constexpr uint64_t kTrapSoftware = 0x100;

extern bool niagara2;

// Called at level 15, with the interrupted PC.
extern void (*volatile on_overflow)(uint64_t pc);

// The type of the last trap whose instruction was skipped, or 0; it then starts again from 0.
unsigned take_fault();

void enter_user_mode();
void leave_user_mode();

// Three instructions a turn, all before spin_end.
constexpr uint64_t kSpinInstructions = 3;
extern "C" void spin(uint64_t turns);
extern "C" const char spin_end[];

// The same between a write of `pcr` and one of 0, the second of which is counted.
extern "C" void spin_with_pcr(uint64_t turns, uint64_t pcr);
constexpr uint64_t spun_with_pcr(uint64_t turns) { return kSpinInstructions * turns + 1; }

// Reads or writes PCR or PIC, in one of the encodings that entry.S lists.
constexpr uint64_t kUsualAccessForms = 6;
constexpr uint64_t kAccessForms = 16;
extern "C" void make_access(uint64_t form, uint64_t first, uint64_t second);

struct Reply {
  uint64_t status;
  uint64_t first;
  uint64_t second;
};

Reply hypercall(unsigned trap, uint64_t function, uint64_t a, uint64_t b, uint64_t c);

inline Reply fast_call(uint64_t function, uint64_t a, uint64_t b) {
  return hypercall(FAST_TRAP, function, a, b, 0);
}

inline uint64_t own_group() { return niagara2 ? GROUP_NIAGARA2 : GROUP_NIAGARA1; }

// Registers the counters' API group, or releases it with 0. Returns the status.
inline uint64_t use_version(uint64_t major) {
  return hypercall(CORE_TRAP, CORE_SET_VERSION, own_group(), major, 0).status;
}

// The reads give ~0 if they are skipped.
inline uint64_t read_pcr() {
  uint64_t value = ~0UL;
  asm volatile("rd %%pcr, %0" : "+r"(value) : : "memory");
  return value;
}

inline uint64_t read_pic() {
  uint64_t value = ~0UL;
  asm volatile("rd %%pic, %0" : "+r"(value) : : "memory");
  return value;
}

inline void write_pcr(uint64_t value) { asm volatile("wr %0, 0, %%pcr" : : "r"(value) : "memory"); }

inline void write_pic(uint64_t value) { asm volatile("wr %0, 0, %%pic" : : "r"(value) : "memory"); }

inline void set_interrupt_level(uint64_t level) {
  asm volatile("wrpr %0, 0, %%pil" : : "r"(level) : "memory");
}

// What makes PIC's upper half count instructions, and interrupt when it overflows.
inline uint64_t upper_instructions() { return niagara2 ? kN2InstructionsUpper | kN2TrapUpper : 0; }

// The value of PIC whose upper half overflows after `events`.
inline uint64_t upper_before_overflow(uint64_t events) { return -events << 32; }

}  // namespace guest
