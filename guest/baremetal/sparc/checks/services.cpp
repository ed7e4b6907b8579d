// SPDX-License-Identifier: MIT
// The hypervisor's calls, and every error that they return.
#include "cpu.h"
#include "harness/check.h"

namespace guest::services_checks {

static uint64_t getperf() { return niagara2 ? FAST_NIAGARA2_GETPERF : FAST_NIAGARA1_GETPERF; }
static uint64_t setperf() { return niagara2 ? FAST_NIAGARA2_SETPERF : FAST_NIAGARA1_SETPERF; }

static void expect_version(uint64_t major) {
  const Reply reply = hypercall(CORE_TRAP, CORE_GET_VERSION, own_group(), ~0UL, ~0UL);
  expect(reply.status, H_EOK);
  expect(reply.first, major);
  expect(reply.second, 0);
}

static void expect_register(uint64_t number, uint64_t status) {
  expect(fast_call(getperf(), number, 0).status, status);
  expect(fast_call(setperf(), number, kPcrPriv).status, status);
}

static void negotiation() {
  expect_version(0);
  expect(use_version(2), H_ENOTSUPPORTED);
  expect_version(0);

  const Reply reply = hypercall(CORE_TRAP, CORE_SET_VERSION, own_group(), 1, 7);
  expect(reply.status, H_EOK);
  expect(reply.first, 0);
  expect_version(1);
  expect(use_version(1UL << 32 | 1), H_ENOTSUPPORTED);
  expect_version(1);

  expect(use_version(0), H_EOK);
  expect_version(0);
}

static void other_cpus_calls() {
  const uint64_t group = niagara2 ? GROUP_NIAGARA1 : GROUP_NIAGARA2;
  expect(use_version(1), H_EOK);
  expect(hypercall(CORE_TRAP, CORE_SET_VERSION, group, 1, 0).status, H_EINVAL);
  expect(hypercall(CORE_TRAP, CORE_GET_VERSION, group, 0, 0).status, H_EINVAL);
  expect(fast_call(niagara2 ? FAST_NIAGARA1_SETPERF : FAST_NIAGARA2_SETPERF, 0, 0).status,
         H_EBADTRAP);
  expect(use_version(0), H_EOK);
}

static void needs_registration() {
  write_pcr(0);
  expect_register(0, H_EBADTRAP);
  expect(use_version(1), H_EOK);
  expect(use_version(0), H_EOK);
  expect_register(0, H_EBADTRAP);
  expect(read_pcr(), 0);
}

// Apart from Niagara-2's PCR, they count the memory and bus traffic of all guests.
static void registers() {
  const uint64_t count = niagara2 ? 9 : 10;
  expect(use_version(1), H_EOK);
  for (uint64_t number = 0; number < count; ++number) {
    expect_register(number, niagara2 && number == 0 ? H_EOK : H_ENOACCESS);
  }
  expect_register(count, H_EINVAL);
  expect_register(1UL << 32, H_EINVAL);
  if (niagara2) {
    expect(fast_call(setperf(), 0, kN2InstructionsLower).status, H_EOK);
    expect(read_pcr(), kN2InstructionsLower);
    write_pcr(kN2InstructionsUpper);
    expect(fast_call(getperf(), 0, 0).first, kN2InstructionsUpper);
  }
  expect(use_version(0), H_EOK);
}

constexpr Check kServiceChecks[] = {{"negotiation", negotiation},
                                    {"other_cpus_calls", other_cpus_calls},
                                    {"needs_registration", needs_registration},
                                    {"registers", registers}};
const Group kService{"services", kServiceChecks};

static void is_refused() {
  expect(use_version(1), H_EOK);
  expect_register(0, H_ENOACCESS);
  expect(use_version(0), H_EOK);
}

static void counts_nothing() {
  write_pic(upper_before_overflow(10));
  write_pcr(kPcrSupervisor | upper_instructions());
  spin(1000);
  expect(read_pic(), upper_before_overflow(10));
}

// For a guest that was given no counters.
constexpr Check kUnassignedChecks[] = {{"is_refused", is_refused},
                                       {"counts_nothing", counts_nothing}};
const Group kUnassigned{"unassigned", kUnassignedChecks};

static void as_before() {
  expect(use_version(1), H_EBADTRAP);
  read_pcr();
  expect(take_fault(), kTrapIllegalInstruction);
  write_pic(1);
  expect(take_fault(), kTrapIllegalInstruction);
  expect(read_pic(), 0);
}

// For a QEMU that was not asked for a PMU.
constexpr Check kAbsentChecks[] = {{"as_before", as_before}};
const Group kAbsent{"absent", kAbsentChecks};

}  // namespace guest::services_checks
