/* SPDX-License-Identifier: MIT */
#include "cpu.h"

#include "check.h"

#define LEAVE_USER_MODE 0x10
#define SOFTINT_LEVEL_15 (1UL << 15)

bool niagara2;
uint64_t ultra3;
void (*volatile on_overflow)(uint64_t pc);
static volatile unsigned fault;

unsigned take_fault(void) {
  const unsigned type = fault;
  fault = 0;
  return type;
}

void enter_user_mode(void) {
  __asm__ volatile("wrpr %%g0, %0, %%pstate" : : "i"(PSTATE_IE) : "memory");
}

void leave_user_mode(void) { __asm__ volatile("ta %0" : : "i"(LEAVE_USER_MODE) : "memory"); }

struct reply hypercall(unsigned trap, uint64_t function, uint64_t a, uint64_t b, uint64_t c) {
  register uint64_t o0 __asm__("o0") = a;
  register uint64_t o1 __asm__("o1") = b;
  register uint64_t o2 __asm__("o2") = c;
  register uint64_t o5 __asm__("o5") = function;
  __asm__ volatile("ta %4" : "+r"(o0), "+r"(o1), "+r"(o2), "+r"(o5) : "r"(trap) : "memory");
  return (struct reply){o0, o1, o2};
}

/* Called from entry.S.  Returns whether the instruction at `pc` is still to be executed. */
bool take_trap(unsigned type, uint64_t pc) {
  if (type == TRAP_LEVEL_15) {
    __asm__ volatile("wr %0, 0, %%asr21" : : "r"(SOFTINT_LEVEL_15)); /* CLEAR_SOFTINT */
    if (on_overflow != 0) {
      on_overflow(pc);
    } else {
      fail_run("a level-15 interrupt that no check expects");
    }
    return true;
  }
  if (type == TRAP_SOFTWARE + LEAVE_USER_MODE) {
    uint64_t state = 0;
    __asm__ volatile("rdpr %%tstate, %0" : "=r"(state));
    state |= PSTATE_PRIV << TSTATE_PSTATE_SHIFT;
    __asm__ volatile("wrpr %0, 0, %%tstate" : : "r"(state));
  } else {
    fault = type;
  }
  return false;
}
