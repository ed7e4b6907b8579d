// SPDX-License-Identifier: MIT
#include "cpu.h"

#include "harness/check.h"

namespace guest {

constexpr uint64_t kLeaveUserMode = 0x10;
constexpr uint64_t kSoftintLevel15 = 1 << 15;

bool niagara2;
void (*volatile on_overflow)(uint64_t pc);
static volatile unsigned fault;

unsigned take_fault() {
  const unsigned type = fault;
  fault = 0;
  return type;
}

void enter_user_mode() { asm volatile("wrpr %%g0, %0, %%pstate" : : "i"(PSTATE_IE) : "memory"); }

void leave_user_mode() { asm volatile("ta %0" : : "i"(kLeaveUserMode) : "memory"); }

Reply hypercall(unsigned trap, uint64_t function, uint64_t a, uint64_t b, uint64_t c) {
  register uint64_t o0 asm("o0") = a;
  register uint64_t o1 asm("o1") = b;
  register uint64_t o2 asm("o2") = c;
  register uint64_t o5 asm("o5") = function;
  asm volatile("ta %4" : "+r"(o0), "+r"(o1), "+r"(o2), "+r"(o5) : "r"(trap) : "memory");
  return {o0, o1, o2};
}

// Called from entry.S. Returns whether the instruction at `pc` is still to be executed.
extern "C" bool take_trap(unsigned type, uint64_t pc) {
  if (type == kTrapLevel15) {
    asm volatile("wr %0, 0, %%asr21" : : "r"(kSoftintLevel15));  // CLEAR_SOFTINT
    if (on_overflow != nullptr) {
      on_overflow(pc);
    } else {
      fail("a level-15 interrupt that no check expects");
    }
    return true;
  }
  if (type == kTrapSoftware + kLeaveUserMode) {
    uint64_t state = 0;
    asm volatile("rdpr %%tstate, %0" : "=r"(state));
    state |= PSTATE_PRIV << TSTATE_PSTATE_SHIFT;
    asm volatile("wrpr %0, 0, %%tstate" : : "r"(state));
  } else {
    fault = type;
  }
  return false;
}

}  // namespace guest
