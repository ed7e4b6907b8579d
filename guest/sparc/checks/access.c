/* SPDX-License-Identifier: MIT */
/* What user code may do, and what a hostile supervisor can't. */
#include "check.h"
#include "cpu.h"

#define PATTERN 0x0123456789abcdefUL

static void user_pic(void) {
  for (uint64_t priv = 0; priv <= PCR_PRIV; ++priv) {
    write_pcr(priv);
    write_pic(PATTERN);
    enter_user_mode();
    EXPECT(read_pic(), priv ? ~0UL : PATTERN);
    EXPECT(take_fault(), priv ? TRAP_PRIVILEGED_ACTION : 0);
    write_pic(7);
    EXPECT(take_fault(), priv ? TRAP_PRIVILEGED_ACTION : 0);
    leave_user_mode();
    EXPECT(read_pic(), priv ? PATTERN : 7);
  }
}

static void user_pcr(void) {
  for (uint64_t priv = 0; priv <= PCR_PRIV; ++priv) {
    write_pcr(priv);
    enter_user_mode();
    EXPECT(read_pcr(), ~0UL);
    EXPECT(take_fault(), TRAP_PRIVILEGED_OPCODE);
    write_pcr(PCR_USER);
    EXPECT(take_fault(), TRAP_PRIVILEGED_OPCODE);
    leave_user_mode();
    EXPECT(read_pcr(), priv);
  }
}

static void user_hypercall(void) {
  write_pcr(PCR_PRIV);
  EXPECT(use_version(1), H_EOK);
  enter_user_mode();
  fast_call(FAST_NIAGARA2_SETPERF, 0, 0);
  leave_user_mode();
  EXPECT(take_fault(), TRAP_SOFTWARE);
  EXPECT(read_pcr(), PCR_PRIV);
  EXPECT(use_version(0), H_EOK);
}

/* Small as often as large, so that calls get past their first test. */
static uint64_t any_value(void) {
  static uint64_t state = 1;
  state = state * 6364136223846793005UL + 1442695040888963407UL;
  const uint64_t value = state ^ state >> 32;
  return state >> 63 ? value : value % 3;
}

static void ignore_interrupt(uint64_t pc __attribute__((unused))) {}

static void any_values(void) {
  const uint64_t implemented = niagara2 ? 0xffffffff & ~N2_HYPERVISOR : 0x377;
  on_overflow = ignore_interrupt;
  for (unsigned round = 0; round < 5000; ++round) {
    write_pic(~any_value());
    write_pcr(any_value());
    EXPECT(read_pcr() & ~implemented, 0);
    hypercall(CORE_TRAP, any_value() % 4, own_group() + any_value(), any_value(), any_value());
    const uint64_t function = FAST_NIAGARA1_GETPERF + any_value() % 8;
    EXPECT_BETWEEN(fast_call(function, any_value(), any_value()).status, H_EOK, H_ENOACCESS);
    EXPECT(read_pcr() & ~implemented, 0);
  }
  write_pcr(0);
  EXPECT(use_version(0), H_EOK);
  spin(1000000); /* An interrupt that the rate limit held back is still to come. */
}

const struct check access_checks[] = {
    {"user_pic", user_pic},
    {"user_pcr", user_pcr},
    {"user_hypercall", user_hypercall},
    {"any_values", any_values},
    {0},
};
