// SPDX-License-Identifier: MIT
// Exact counts under each filter, and across a migration.
#include "cpu.h"
#include "harness/check.h"

namespace guest::counting_checks {

constexpr uint64_t kTurns = 100000;
constexpr uint64_t kLoop = kSpinInstructions * kTurns;
constexpr uint64_t kSlack = 100;  // The instructions around the loops.

// Runs a loop in user mode, one twice as long in the supervisor's, and one in the hypervisor.
[[gnu::noinline]] static uint64_t measure(uint64_t pcr, uint64_t turns) {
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

static void filters() {
  for (unsigned loops = 0; loops < 4; ++loops) {
    const uint64_t pcr =
        upper_instructions() | (loops & 1 ? kPcrUser : 0) | (loops & 2 ? kPcrSupervisor : 0);
    const uint64_t once = measure(pcr, kTurns) >> 32;
    expect_between(once, loops * kLoop, loops * kLoop + (loops != 0 ? kSlack : 0));
    expect((measure(pcr, 2 * kTurns) >> 32) - once, loops * kLoop);
  }
}

// Niagara-1's lower half has no event that the emulator can measure.
static void halves() {
  const uint64_t lower = niagara2 ? kN2InstructionsLower : 0x70;
  const uint64_t both = measure(kPcrUser | upper_instructions() | lower, kTurns);
  expect_between(both >> 32, kLoop, kLoop + kSlack);
  expect((uint32_t)both, niagara2 ? both >> 32 : 0);
  expect(measure(kPcrUser | lower, kTurns), niagara2 ? (uint32_t)both : both);
}

static void hypervisor_is_hidden() {
  const uint64_t pcr = kPcrSupervisor | upper_instructions();
  expect(use_version(1), H_EOK);
  write_pic(0);
  if (niagara2) {
    expect(fast_call(FAST_NIAGARA2_SETPERF, 0, pcr | kN2Hypervisor).status, H_EOK);
  } else {
    write_pcr(pcr | kN2Hypervisor);
  }
  expect(fast_call(FAST_CPU_YIELD, 0, 0).status, H_EOK);
  expect_between(read_pic() >> 32, 1, kSlack);
  expect(read_pcr(), pcr);
  write_pcr(0);
  expect(use_version(0), H_EOK);
}

constexpr Check kCountingChecks[] = {
    {"filters", filters}, {"halves", halves}, {"hypervisor_is_hidden", hypervisor_is_hidden}};
const Group kCounting{"counting", kCountingChecks};

[[gnu::noinline]] static void user_loop() {
  enter_user_mode();
  spin(kTurns);
  leave_user_mode();
}

static volatile unsigned interrupts;
static void count_interrupt(uint64_t /*pc*/) { ++interrupts; }

// The host migrates the guest once it says "running", and then types a character.
static void keeps_everything() {
  const uint64_t pcr = kPcrUser | upper_instructions();
  on_overflow = count_interrupt;
  set_interrupt_level(15);
  expect(use_version(1), H_EOK);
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

  expect_between(each, kLoop, kLoop + kSlack);
  expect(read_pic() >> 32, total);
  expect(read_pcr(), overflowed);
  expect(hypercall(CORE_TRAP, CORE_GET_VERSION, own_group(), 0, 0).first, 1);
  expect(interrupts, 0);
  set_interrupt_level(14);
  expect(interrupts, 1);
}

constexpr Check kMigrationChecks[] = {{"keeps_everything", keeps_everything}};
const Group kMigration{"migration", kMigrationChecks};

}  // namespace guest::counting_checks
