// SPDX-License-Identifier: MIT
// The processor: its modes, its registers by number, and its exceptions.
#pragma once

#include <cstdint>

namespace guest {

using word = uintptr_t;
using routine = word(word argument);

word address_of(auto* pointer) { return reinterpret_cast<word>(pointer); }

constexpr unsigned kMsrPmm = 0x4, kMsrPr = 0x4000, kMsrEe = 0x8000;

// Modes for call_in(). All other code runs in kKernel, with interrupts off.
constexpr unsigned kKernel = 0, kKernelEe = kMsrEe, kUser = kMsrPr | kMsrEe;

// Enters `function` by a return from interrupt, and comes back by a system call.
extern "C" word call_in(word mode, routine* function, word argument);
extern "C" routine leave;  // That system call.

// The instructions that these execute in call_in()'s mode, the system call included. An emulator
// runs glide() far faster than spin(), and its first 256 instructions are a straight line.
extern "C" routine spin, glide;
constexpr uint64_t spun(uint64_t turns) { return turns + 3; }
constexpr uint64_t glided(uint64_t turns) { return 256 * turns + 3; }

inline bool is_in_glide(word pc) { return pc - address_of(glide) <= 4 * (word)257; }

// Writes `on` to a register, spins, and writes `off`. A write takes effect once it is complete,
// so the second is among the instructions counted and the first is not.
extern "C" void spin_between(routine* writer, word on, word off, word turns);
constexpr word spun_between(word turns) { return turns + 5; }

// A register is the number of an SPR, or of one of the e500's PMRs plus kPmr.
constexpr unsigned kSprDec = 22, kSprEsr = 62, kSprFscr = 153, kSprTbl = 268, kSprPvr = 287,
                   kPmr = 1024;

routine* reader(unsigned reg);
routine* writer(unsigned reg);
inline word read(unsigned reg) { return reader(reg)(0); }
inline void write(unsigned reg, word value) { writer(reg)(value); }
inline void modify(unsigned reg, word clear, word set) { write(reg, (read(reg) & ~clear) | set); }

enum Outcome { kDone, kIllegal, kPrivileged, kUnavailable, kOtherException };

// Makes an access that may fault. `value` is what to write, or gets what was read.
Outcome attempt(word mode, routine* access, word* value);

// The e500 takes its vectors from IVORs. Its interrupt gets one that no other CPU uses.
constexpr unsigned kVectorProgram = 0x700;
constexpr unsigned kVectorDecrementer = 0x900;
constexpr unsigned kVectorSystemCall = 0xc00;
constexpr unsigned kVectorPmu = 0xf00;
constexpr unsigned kVectorFacility = 0xf60;
constexpr unsigned kVectorE500Pmu = 0x1740;

struct Trap {
  word vector;
  word pc;
  word msr;
};

extern void (*on_pmu_interrupt)(Trap* trap);
extern unsigned pmu_interrupts;

// Takes any interrupt that is pending.
void allow_interrupts();

// Puts the next tick seconds away, since its handler would be counted.
void postpone_decrementer();

}  // namespace guest
