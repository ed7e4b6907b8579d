/* SPDX-License-Identifier: MIT */
/* The processor and the hypervisor, as the guest's checks reach them. */
#ifndef CPU_H
#define CPU_H

#include <stdbool.h>
#include <stdint.h>

#include "sun4v.h"

#define PCR_PRIV 0x1UL
#define PCR_SUPERVISOR 0x2UL
#define PCR_USER 0x4UL
#define N1_OVERFLOW_UPPER (1UL << 9)
#define N2_HYPERVISOR 0x8UL
#define N2_TRAP_LOWER 0x10UL
#define N2_TRAP_UPPER 0x20UL
#define N2_OVERFLOW_LOWER (1UL << 18)
#define N2_OVERFLOW_UPPER (1UL << 31)
#define N2_INSTRUCTIONS_LOWER (0x2ffUL << 6)
#define N2_INSTRUCTIONS_UPPER (0x2ffUL << 19)

#define TRAP_ILLEGAL_INSTRUCTION 0x10
#define TRAP_PRIVILEGED_OPCODE 0x11
#define TRAP_PRIVILEGED_ACTION 0x37
#define TRAP_LEVEL_15 0x4f
#define TRAP_SOFTWARE 0x100

extern bool niagara2;

/* Nonzero if the CPU was given UltraSPARC-III's PMU, which only the hostile check knows. */
extern uint64_t ultra3;

/* Called at level 15, with the interrupted PC. */
extern void (*volatile on_overflow)(uint64_t pc);

/* The type of the last trap whose instruction was skipped, or 0; it then starts again from 0. */
unsigned take_fault(void);

void enter_user_mode(void);
void leave_user_mode(void);

/* Three instructions a turn, all before spin_end. */
#define SPIN_INSTRUCTIONS 3UL
void spin(uint64_t turns);
extern const char spin_end[];

/* The same between a write of `pcr` and one of 0, the second of which is counted. */
void spin_with_pcr(uint64_t turns, uint64_t pcr);
#define SPUN_WITH_PCR(turns) (SPIN_INSTRUCTIONS * (turns) + 1)

/* Reads or writes PCR or PIC, in one of the encodings that entry.S lists. */
#define USUAL_ACCESS_FORMS 6
#define ACCESS_FORMS 16
void make_access(uint64_t form, uint64_t first, uint64_t second);

struct reply {
  uint64_t status;
  uint64_t first;
  uint64_t second;
};

struct reply hypercall(unsigned trap, uint64_t function, uint64_t a, uint64_t b, uint64_t c);

static inline struct reply fast_call(uint64_t function, uint64_t a, uint64_t b) {
  return hypercall(FAST_TRAP, function, a, b, 0);
}

static inline uint64_t own_group(void) { return niagara2 ? GROUP_NIAGARA2 : GROUP_NIAGARA1; }

/* Registers the counters' API group, or releases it with 0.  Returns the status. */
static inline uint64_t use_version(uint64_t major) {
  return hypercall(CORE_TRAP, CORE_SET_VERSION, own_group(), major, 0).status;
}

/* The reads give ~0 if they are skipped. */
static inline uint64_t read_pcr(void) {
  uint64_t value = ~0UL;
  __asm__ volatile("rd %%pcr, %0" : "+r"(value) : : "memory");
  return value;
}

static inline uint64_t read_pic(void) {
  uint64_t value = ~0UL;
  __asm__ volatile("rd %%pic, %0" : "+r"(value) : : "memory");
  return value;
}

static inline void write_pcr(uint64_t value) {
  __asm__ volatile("wr %0, 0, %%pcr" : : "r"(value) : "memory");
}

static inline void write_pic(uint64_t value) {
  __asm__ volatile("wr %0, 0, %%pic" : : "r"(value) : "memory");
}

static inline void set_interrupt_level(uint64_t level) {
  __asm__ volatile("wrpr %0, 0, %%pil" : : "r"(level) : "memory");
}

/* What makes PIC's upper half count instructions, and interrupt when it overflows. */
static inline uint64_t upper_instructions(void) {
  return niagara2 ? N2_INSTRUCTIONS_UPPER | N2_TRAP_UPPER : 0;
}

/* The value of PIC whose upper half overflows after `events`. */
static inline uint64_t upper_before_overflow(uint64_t events) { return -events << 32; }

#endif
