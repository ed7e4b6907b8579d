// SPDX-License-Identifier: MIT
// The overflow flags, and the level-15 interrupt.
#include "cpu.h"
#include "harness/check.h"

namespace guest::overflow_checks {

// Long enough that the interrupt rate's limit delays nothing.
constexpr uint64_t kTurns = 10000;

static volatile unsigned interrupts;
static void count_interrupt(uint64_t /*pc*/) { ++interrupts; }

static uint64_t upper_flag() { return niagara2 ? kN2OverflowUpper : kN1OverflowUpper; }

static void overflow(uint64_t pcr, uint64_t pic) {
  interrupts = 0;
  on_overflow = count_interrupt;
  write_pcr(0);
  write_pic(pic);
  write_pcr(pcr);
  spin(kTurns);
}

static void interrupts_once() {
  const uint64_t pcr = kPcrSupervisor | upper_instructions();
  overflow(pcr, upper_before_overflow(kTurns) | 5);
  expect(interrupts, 1);
  expect(read_pcr(), pcr | upper_flag());
  expect((uint32_t)read_pic(), 5);
  expect_between(read_pic() >> 32, 2 * kTurns, 2 * kTurns + 300);
  write_pcr(0);
  expect(read_pcr(), 0);
}

static void waits_at_level_15() {
  set_interrupt_level(15);
  overflow(kPcrSupervisor | upper_instructions(), upper_before_overflow(kTurns));
  write_pcr(0);
  expect(interrupts, 0);
  set_interrupt_level(14);
  expect(interrupts, 1);
}

// Niagara-1 has no choice: every overflow interrupts.
static void trap_on_overflow() {
  const uint64_t pcr = kPcrSupervisor | (niagara2 ? kN2InstructionsLower : 0);
  overflow(pcr, upper_before_overflow(kTurns) | (uint32_t)-kTurns);
  expect(interrupts, niagara2 ? 0 : 1);
  expect(read_pcr(), pcr | (niagara2 ? kN2OverflowLower : kN1OverflowUpper));
  write_pcr(read_pcr() | kN2TrapLower);
  spin(kTurns);
  expect(interrupts, 1);
  write_pcr(0);
}

constexpr Check kOverflowChecks[] = {{"interrupts_once", interrupts_once},
                                     {"waits_at_level_15", waits_at_level_15},
                                     {"trap_on_overflow", trap_on_overflow}};
const Group kOverflow{"overflow", kOverflowChecks};

}  // namespace guest::overflow_checks
