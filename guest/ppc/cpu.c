// SPDX-License-Identifier: MIT
#include "cpu.h"

#include "console.h"
#include "model.h"

enum { STORM = 20000, FACILITY_PMU = 3 };

extern const uint32_t read_stubs[][2], write_stubs[][2];

void (*on_pmu_interrupt)(struct trap* trap);
unsigned pmu_interrupts;

static word attempted_pc;
static enum outcome attempt_outcome;

routine* reader(unsigned reg) { return (routine*)read_stubs[reg]; }
routine* writer(unsigned reg) { return (routine*)write_stubs[reg]; }

enum outcome attempt(word mode, routine* access, word* value) {
  attempted_pc = (word)access;
  attempt_outcome = DONE;
  *value = call_in(mode, access, *value);
  attempted_pc = 0;
  return attempt_outcome;
}

void allow_interrupts(void) { call_in(KERNEL_EE, spin, 10); }

void postpone_decrementer(void) { write(SPR_DEC, INT32_MAX); }

static enum outcome classify(const struct trap* trap) {
  if (trap->vector == VECTOR_FACILITY) {
    return (uint64_t)read(SPR_FSCR) >> 56 == FACILITY_PMU ? UNAVAILABLE : OTHER_EXCEPTION;
  }
  if (trap->vector != VECTOR_PROGRAM) {
    return OTHER_EXCEPTION;
  }
  const word cause = (is(E500) ? read(SPR_ESR) >> 26 : trap->msr >> 18) & 3;
  return cause == 2 ? ILLEGAL : cause == 1 ? PRIVILEGED : OTHER_EXCEPTION;
}

// Called by entry.S.
void cpu_trap(struct trap* trap) {
  if (trap->vector == (is(E500) ? VECTOR_E500_PMU : VECTOR_PMU)) {
    if (++pmu_interrupts == STORM) {
      fatal("the PMU's interrupt does not stop, at", trap->pc);
    }
    on_pmu_interrupt(trap);
  } else if (trap->vector == VECTOR_DECREMENTER) {
    postpone_decrementer();
  } else if (attempted_pc != 0 && trap->pc == attempted_pc) {
    attempt_outcome = classify(trap);
    trap->pc += 4;
  } else {
    print("error exception %llx\n", (number)trap->vector);
    fatal("it came at", trap->pc);
  }
}
