/* SPDX-License-Identifier: MIT */
/* The overflow flags, and the level-15 interrupt. */
#include "check.h"
#include "cpu.h"

/* Long enough that the interrupt rate's limit delays nothing. */
#define TURNS 10000UL

static volatile unsigned interrupts;
static void count_interrupt(uint64_t pc __attribute__((unused))) { ++interrupts; }

static uint64_t upper_flag(void) { return niagara2 ? N2_OVERFLOW_UPPER : N1_OVERFLOW_UPPER; }

static void overflow(uint64_t pcr, uint64_t pic) {
  interrupts = 0;
  on_overflow = count_interrupt;
  write_pcr(0);
  write_pic(pic);
  write_pcr(pcr);
  spin(TURNS);
}

static void interrupts_once(void) {
  const uint64_t pcr = PCR_SUPERVISOR | upper_instructions();
  overflow(pcr, upper_before_overflow(TURNS) | 5);
  EXPECT(interrupts, 1);
  EXPECT(read_pcr(), pcr | upper_flag());
  EXPECT((uint32_t)read_pic(), 5);
  EXPECT_BETWEEN(read_pic() >> 32, 2 * TURNS, 2 * TURNS + 300);
  write_pcr(0);
  EXPECT(read_pcr(), 0);
}

static void waits_at_level_15(void) {
  set_interrupt_level(15);
  overflow(PCR_SUPERVISOR | upper_instructions(), upper_before_overflow(TURNS));
  write_pcr(0);
  EXPECT(interrupts, 0);
  set_interrupt_level(14);
  EXPECT(interrupts, 1);
}

/* Niagara-1 has no choice: every overflow interrupts. */
static void trap_on_overflow(void) {
  const uint64_t pcr = PCR_SUPERVISOR | (niagara2 ? N2_INSTRUCTIONS_LOWER : 0);
  overflow(pcr, upper_before_overflow(TURNS) | (uint32_t)-TURNS);
  EXPECT(interrupts, niagara2 ? 0 : 1);
  EXPECT(read_pcr(), pcr | (niagara2 ? N2_OVERFLOW_LOWER : N1_OVERFLOW_UPPER));
  write_pcr(read_pcr() | N2_TRAP_LOWER);
  spin(TURNS);
  EXPECT(interrupts, 1);
  write_pcr(0);
}

const struct check overflow_checks[] = {
    {"interrupts_once", interrupts_once},
    {"waits_at_level_15", waits_at_level_15},
    {"trap_on_overflow", trap_on_overflow},
    {0},
};
