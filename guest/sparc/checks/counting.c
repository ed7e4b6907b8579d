/* SPDX-License-Identifier: MIT */
/* Exact counts under each filter, and across a migration. */
#include "check.h"
#include "cpu.h"

#define TURNS 100000UL
#define LOOP (SPIN_INSTRUCTIONS * TURNS)
#define SLACK 100 /* The instructions around the loops. */

/* Runs a loop in user mode, one twice as long in the supervisor's, and one in the hypervisor. */
static __attribute__((noinline)) uint64_t measure(uint64_t pcr, uint64_t turns) {
  write_pcr(0);
  write_pic(0);
  write_pcr(pcr);
  enter_user_mode();
  spin(turns);
  leave_user_mode();
  spin(2 * turns);
  fast_call(FAST_CPU_YIELD, 0, 0);
  write_pcr(0);
  return read_pic();
}

static void filters(void) {
  for (unsigned loops = 0; loops < 4; ++loops) {
    const uint64_t pcr =
        upper_instructions() | (loops & 1 ? PCR_USER : 0) | (loops & 2 ? PCR_SUPERVISOR : 0);
    const uint64_t once = measure(pcr, TURNS) >> 32;
    EXPECT_BETWEEN(once, loops * LOOP, loops * LOOP + (loops != 0 ? SLACK : 0));
    EXPECT((measure(pcr, 2 * TURNS) >> 32) - once, loops * LOOP);
  }
}

/* Niagara-1's lower half has no event that the emulator can measure. */
static void halves(void) {
  const uint64_t lower = niagara2 ? N2_INSTRUCTIONS_LOWER : 0x70;
  const uint64_t both = measure(PCR_USER | upper_instructions() | lower, TURNS);
  EXPECT_BETWEEN(both >> 32, LOOP, LOOP + SLACK);
  EXPECT((uint32_t)both, niagara2 ? both >> 32 : 0);
  EXPECT(measure(PCR_USER | lower, TURNS), niagara2 ? (uint32_t)both : both);
}

static void hypervisor_is_hidden(void) {
  const uint64_t pcr = PCR_SUPERVISOR | upper_instructions();
  EXPECT(use_version(1), H_EOK);
  write_pic(0);
  if (niagara2) {
    EXPECT(fast_call(FAST_NIAGARA2_SETPERF, 0, pcr | N2_HYPERVISOR).status, H_EOK);
  } else {
    write_pcr(pcr | N2_HYPERVISOR);
  }
  EXPECT(fast_call(FAST_CPU_YIELD, 0, 0).status, H_EOK);
  EXPECT_BETWEEN(read_pic() >> 32, 1, SLACK);
  EXPECT(read_pcr(), pcr);
  write_pcr(0);
  EXPECT(use_version(0), H_EOK);
}

const struct check counting_checks[] = {
    {"filters", filters},
    {"halves", halves},
    {"hypervisor_is_hidden", hypervisor_is_hidden},
    {0},
};

static __attribute__((noinline)) void user_loop(void) {
  enter_user_mode();
  spin(TURNS);
  leave_user_mode();
}

static volatile unsigned interrupts;
static void count_interrupt(uint64_t pc __attribute__((unused))) { ++interrupts; }

/* The host migrates the guest once it says "running", and then types a character. */
static void keeps_everything(void) {
  const uint64_t pcr = PCR_USER | upper_instructions();
  on_overflow = count_interrupt;
  set_interrupt_level(15);
  EXPECT(use_version(1), H_EOK);
  write_pic(upper_before_overflow(1));
  write_pcr(pcr);
  user_loop();
  const uint32_t each = (read_pic() >> 32) + 1;
  const uint64_t overflowed = read_pcr();

  report("running", 1);
  uint32_t total = each - 1;
  do {
    user_loop();
    total += each;
  } while (fast_call(FAST_GETCHAR, 0, 0).status != H_EOK);

  EXPECT_BETWEEN(each, LOOP, LOOP + SLACK);
  EXPECT(read_pic() >> 32, total);
  EXPECT(read_pcr(), overflowed);
  EXPECT(hypercall(CORE_TRAP, CORE_GET_VERSION, own_group(), 0, 0).first, 1);
  EXPECT(interrupts, 0);
  set_interrupt_level(14);
  EXPECT(interrupts, 1);
}

const struct check migration_checks[] = {{"keeps_everything", keeps_everything}, {0}};
