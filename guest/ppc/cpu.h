// SPDX-License-Identifier: MIT
// The processor: its modes, its registers by number, and its exceptions.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

typedef uintptr_t word;
typedef word routine(word argument);

enum { MSR_PMM = 0x4, MSR_PR = 0x4000, MSR_EE = 0x8000 };

// Modes for call_in(). All other code runs in KERNEL, with interrupts off.
enum { KERNEL = 0, KERNEL_EE = MSR_EE, USER = MSR_PR | MSR_EE };

// Enters `function` by a return from interrupt, and comes back by a system call.
word call_in(word mode, routine* function, word argument);
routine leave;  // That system call.

// The instructions that these execute in call_in()'s mode, the system call included. An emulator
// runs glide() far faster than spin(), and its first 256 instructions are a straight line.
routine spin, glide;
#define SPUN(turns) ((turns) + 3)
#define GLIDED(turns) (256 * (uint64_t)(turns) + 3)

static inline bool is_in_glide(word pc) { return pc - (word)glide <= 4 * (word)257; }

// Writes `on` to a register, spins, and writes `off`. A write takes effect once it is complete,
// so the second is among the instructions counted and the first is not.
void spin_between(routine* writer, word on, word off, word turns);
#define SPUN_BETWEEN(turns) ((turns) + 5)

// A register is the number of an SPR, or of one of the e500's PMRs plus PMR.
enum { SPR_DEC = 22, SPR_ESR = 62, SPR_FSCR = 153, SPR_TBL = 268, SPR_PVR = 287, PMR = 1024 };

routine* reader(unsigned reg);
routine* writer(unsigned reg);
static inline word read(unsigned reg) { return reader(reg)(0); }
static inline void write(unsigned reg, word value) { writer(reg)(value); }
static inline void modify(unsigned reg, word clear, word set) {
  write(reg, (read(reg) & ~clear) | set);
}

enum outcome { DONE, ILLEGAL, PRIVILEGED, UNAVAILABLE, OTHER_EXCEPTION };

// Makes an access that may fault. `value` is what to write, or gets what was read.
enum outcome attempt(word mode, routine* access, word* value);

// The e500 takes its vectors from IVORs. Its interrupt gets one that no other CPU uses.
enum {
  VECTOR_PROGRAM = 0x700,
  VECTOR_DECREMENTER = 0x900,
  VECTOR_SYSTEM_CALL = 0xc00,
  VECTOR_PMU = 0xf00,
  VECTOR_FACILITY = 0xf60,
  VECTOR_E500_PMU = 0x1740
};

struct trap {
  word vector;
  word pc;
  word msr;
};

extern void (*on_pmu_interrupt)(struct trap* trap);
extern unsigned pmu_interrupts;

// Takes any interrupt that is pending.
void allow_interrupts(void);

// Puts the next tick seconds away, since its handler would be counted.
void postpone_decrementer(void);
