// SPDX-License-Identifier: MIT
// What user code may do, and what a hostile supervisor can't.
#include "cpu.h"
#include "harness/check.h"
#include "harness/random.h"

namespace guest::access_checks {

constexpr uint64_t kPattern = 0x0123456789abcdef;

static void user_pic() {
  for (uint64_t priv = 0; priv <= kPcrPriv; ++priv) {
    write_pcr(priv);
    write_pic(kPattern);
    enter_user_mode();
    expect(read_pic(), priv ? ~0UL : kPattern);
    expect(take_fault(), priv ? kTrapPrivilegedAction : 0);
    write_pic(7);
    expect(take_fault(), priv ? kTrapPrivilegedAction : 0);
    leave_user_mode();
    expect(read_pic(), priv ? kPattern : 7);
  }
}

static void user_pcr() {
  for (uint64_t priv = 0; priv <= kPcrPriv; ++priv) {
    write_pcr(priv);
    enter_user_mode();
    expect(read_pcr(), ~0UL);
    expect(take_fault(), kTrapPrivilegedOpcode);
    write_pcr(kPcrUser);
    expect(take_fault(), kTrapPrivilegedOpcode);
    leave_user_mode();
    expect(read_pcr(), priv);
  }
}

static void user_hypercall() {
  write_pcr(kPcrPriv);
  expect(use_version(1), H_EOK);
  enter_user_mode();
  fast_call(FAST_NIAGARA2_SETPERF, 0, 0);
  leave_user_mode();
  expect(take_fault(), kTrapSoftware);
  expect(read_pcr(), kPcrPriv);
  expect(use_version(0), H_EOK);
}

// Small as often as large, so that calls get past their first test.
static uint64_t any_value() { return one_in(2) ? random_bits() : random_below(3); }

static void ignore_interrupt(uint64_t /*pc*/) {}

static void any_values() {
  const uint64_t implemented = niagara2 ? 0xffffffff & ~kN2Hypervisor : 0x377;
  on_overflow = ignore_interrupt;
  for (unsigned round = 0; round < 5000; ++round) {
    write_pic(~any_value());
    write_pcr(any_value());
    expect(read_pcr() & ~implemented, 0);
    hypercall(CORE_TRAP, any_value() % 4, own_group() + any_value(), any_value(), any_value());
    const uint64_t function = FAST_NIAGARA1_GETPERF + any_value() % 8;
    expect_between(fast_call(function, any_value(), any_value()).status, H_EOK, H_ENOACCESS);
    expect(read_pcr() & ~implemented, 0);
  }
  write_pcr(0);
  expect(use_version(0), H_EOK);
  spin(1000000);  // An interrupt that the rate limit held back is still to come.
}

constexpr Check kAccessChecks[] = {{"user_pic", user_pic},
                                   {"user_pcr", user_pcr},
                                   {"user_hypercall", user_hypercall},
                                   {"any_values", any_values}};
const Group kAccess{"access", kAccessChecks};

}  // namespace guest::access_checks
