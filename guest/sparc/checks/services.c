/* SPDX-License-Identifier: MIT */
/* The hypervisor's calls, and every error that they return. */
#include "check.h"
#include "cpu.h"

static uint64_t getperf(void) { return niagara2 ? FAST_NIAGARA2_GETPERF : FAST_NIAGARA1_GETPERF; }
static uint64_t setperf(void) { return niagara2 ? FAST_NIAGARA2_SETPERF : FAST_NIAGARA1_SETPERF; }

static void expect_version(uint64_t major) {
  const struct reply reply = hypercall(CORE_TRAP, CORE_GET_VERSION, own_group(), ~0UL, ~0UL);
  EXPECT(reply.status, H_EOK);
  EXPECT(reply.first, major);
  EXPECT(reply.second, 0);
}

static void expect_register(uint64_t number, uint64_t status) {
  EXPECT(fast_call(getperf(), number, 0).status, status);
  EXPECT(fast_call(setperf(), number, PCR_PRIV).status, status);
}

static void negotiation(void) {
  expect_version(0);
  EXPECT(use_version(2), H_ENOTSUPPORTED);
  expect_version(0);

  const struct reply reply = hypercall(CORE_TRAP, CORE_SET_VERSION, own_group(), 1, 7);
  EXPECT(reply.status, H_EOK);
  EXPECT(reply.first, 0);
  expect_version(1);
  EXPECT(use_version(1UL << 32 | 1), H_ENOTSUPPORTED);
  expect_version(1);

  EXPECT(use_version(0), H_EOK);
  expect_version(0);
}

static void other_cpus_calls(void) {
  const uint64_t group = niagara2 ? GROUP_NIAGARA1 : GROUP_NIAGARA2;
  EXPECT(use_version(1), H_EOK);
  EXPECT(hypercall(CORE_TRAP, CORE_SET_VERSION, group, 1, 0).status, H_EINVAL);
  EXPECT(hypercall(CORE_TRAP, CORE_GET_VERSION, group, 0, 0).status, H_EINVAL);
  EXPECT(fast_call(niagara2 ? FAST_NIAGARA1_SETPERF : FAST_NIAGARA2_SETPERF, 0, 0).status,
         H_EBADTRAP);
  EXPECT(use_version(0), H_EOK);
}

static void needs_registration(void) {
  write_pcr(0);
  expect_register(0, H_EBADTRAP);
  EXPECT(use_version(1), H_EOK);
  EXPECT(use_version(0), H_EOK);
  expect_register(0, H_EBADTRAP);
  EXPECT(read_pcr(), 0);
}

/* Apart from Niagara-2's PCR, they count the memory and bus traffic of all guests. */
static void registers(void) {
  const uint64_t count = niagara2 ? 9 : 10;
  EXPECT(use_version(1), H_EOK);
  for (uint64_t number = 0; number < count; ++number) {
    expect_register(number, niagara2 && number == 0 ? H_EOK : H_ENOACCESS);
  }
  expect_register(count, H_EINVAL);
  expect_register(1UL << 32, H_EINVAL);
  if (niagara2) {
    EXPECT(fast_call(setperf(), 0, N2_INSTRUCTIONS_LOWER).status, H_EOK);
    EXPECT(read_pcr(), N2_INSTRUCTIONS_LOWER);
    write_pcr(N2_INSTRUCTIONS_UPPER);
    EXPECT(fast_call(getperf(), 0, 0).first, N2_INSTRUCTIONS_UPPER);
  }
  EXPECT(use_version(0), H_EOK);
}

const struct check service_checks[] = {
    {"negotiation", negotiation},
    {"other_cpus_calls", other_cpus_calls},
    {"needs_registration", needs_registration},
    {"registers", registers},
    {0},
};

static void is_refused(void) {
  EXPECT(use_version(1), H_EOK);
  expect_register(0, H_ENOACCESS);
  EXPECT(use_version(0), H_EOK);
}

static void counts_nothing(void) {
  write_pic(upper_before_overflow(10));
  write_pcr(PCR_SUPERVISOR | upper_instructions());
  spin(1000);
  EXPECT(read_pic(), upper_before_overflow(10));
}

/* For a guest that was given no counters. */
const struct check unassigned_checks[] = {
    {"is_refused", is_refused},
    {"counts_nothing", counts_nothing},
    {0},
};

static void as_before(void) {
  EXPECT(use_version(1), H_EBADTRAP);
  read_pcr();
  EXPECT(take_fault(), TRAP_ILLEGAL_INSTRUCTION);
  write_pic(1);
  EXPECT(take_fault(), TRAP_ILLEGAL_INSTRUCTION);
  EXPECT(read_pic(), 0);
}

/* For a QEMU that was not asked for a PMU. */
const struct check absent_checks[] = {{"as_before", as_before}, {0}};
