// SPDX-License-Identifier: MIT
#include "cpu.h"

#include "harness/check.h"
#include "model.h"

namespace guest {

constexpr unsigned kStorm = 20000, kFacilityPmu = 3;

extern "C" const uint32_t read_stubs[][2], write_stubs[][2];

void (*on_pmu_interrupt)(Trap* trap);
unsigned pmu_interrupts;

static word attempted_pc;
static Outcome attempt_outcome;

routine* reader(unsigned reg) { return reinterpret_cast<routine*>(address_of(read_stubs[reg])); }
routine* writer(unsigned reg) { return reinterpret_cast<routine*>(address_of(write_stubs[reg])); }

Outcome attempt(word mode, routine* access, word* value) {
  attempted_pc = address_of(access);
  attempt_outcome = kDone;
  *value = call_in(mode, access, *value);
  attempted_pc = 0;
  return attempt_outcome;
}

void allow_interrupts() { call_in(kKernelEe, spin, 10); }

void postpone_decrementer() { write(kSprDec, INT32_MAX); }

static Outcome classify(const Trap* trap) {
  if (trap->vector == kVectorFacility) {
    return (uint64_t)read(kSprFscr) >> 56 == kFacilityPmu ? kUnavailable : kOtherException;
  }
  if (trap->vector != kVectorProgram) {
    return kOtherException;
  }
  const word cause = (is(kE500) ? read(kSprEsr) >> 26 : trap->msr >> 18) & 3;
  return cause == 2 ? kIllegal : cause == 1 ? kPrivileged : kOtherException;
}

// Called by entry.S.
extern "C" void cpu_trap(Trap* trap) {
  if (trap->vector == (is(kE500) ? kVectorE500Pmu : kVectorPmu)) {
    if (++pmu_interrupts == kStorm) {
      fail("the PMU's interrupt does not stop, at ", Hex{trap->pc});
    }
    on_pmu_interrupt(trap);
  } else if (trap->vector == kVectorDecrementer) {
    postpone_decrementer();
  } else if (attempted_pc != 0 && trap->pc == attempted_pc) {
    attempt_outcome = classify(trap);
    trap->pc += 4;
  } else {
    fail("exception ", Hex{trap->vector}, " at ", Hex{trap->pc});
  }
}

}  // namespace guest
