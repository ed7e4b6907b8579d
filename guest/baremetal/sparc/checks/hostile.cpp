// SPDX-License-Identifier: MIT
// Any value to PCR, PIC and the hypervisor's calls, from either mode, amid storms of interrupts.
// The machine has one CPU, so the exact counts are the guest's own, between bouts.
#include "harness/hostile.h"
#include "cpu.h"
#include "harness/random.h"

namespace guest::hostile_checks {

constexpr uint64_t kStepsPerBout = 8192;
constexpr uint64_t kLongestStorm = 200;
constexpr uint64_t kUltra3Instructions = 1 << 11 | 1 << 4;

static Hostility totals;
static uint64_t calls, calls_granted;

// Set if the CPU was given UltraSPARC-III's PMU.
static bool ultra3;
const Setting kUltra3{"ultra3", ultra3};

// The interrupts that the handler has yet to bring about.
static volatile unsigned owed;

static uint64_t instructions_on_both() {
  return ultra3 ? kUltra3Instructions
                : upper_instructions() | (niagara2 ? kN2InstructionsLower : 0);
}

// Noise alone would leave the counters idle or far from an overflow, and every call refused.
static uint64_t draw_value() {
  const uint64_t high = random_word();
  const uint64_t low = random_word();
  switch (random_below(5)) {
    case 0:
      return ~(high % 300 << 32 | low % 300);
    case 1:
      return instructions_on_both() | low % 8;
    case 2:
      return low % 3;
    default:
      return high << 32 | low;
  }
}

// As often as not, of register 0 or of the CPU's own group, and for version 1.
static void call_at_random() {
  const uint64_t a = one_in(2) ? 0 : draw_value();
  const uint64_t b = one_in(2) ? 1 : draw_value();
  const uint64_t choice = random_word();
  const Reply reply = choice % 4 == 0
                          ? hypercall(CORE_TRAP, choice / 4 % 4, own_group() ^ a, b, draw_value())
                          : fast_call(FAST_NIAGARA1_GETPERF + choice / 4 % 8, a, b);
  const unsigned fault = take_fault();
  expect(fault == 0 ? reply.status <= H_ENOTSUPPORTED : fault >= kTrapSoftware, true);
  ++calls;
  calls_granted += fault == 0 && reply.status == H_EOK;
}

static void access_at_random(bool in_user_mode) {
  const uint64_t value = draw_value();
  const uint64_t form = random_below(one_in(8) ? kAccessForms : kUsualAccessForms);
  make_access(form, value, one_in(2) ? 0 : draw_value());
  const unsigned fault = take_fault();
  expect(fault == 0 || fault == kTrapIllegalInstruction ||
             (in_user_mode && (fault == kTrapPrivilegedOpcode || fault == kTrapPrivilegedAction)),
         true);
  totals.count_access(in_user_mode, fault == 0);
}

// The count goes on in the handler, so the overflow falls at any point of it.
static void overflow_soon() { write_pic(upper_before_overflow(1 + random_below(300))); }

static void handle(uint64_t /*pc*/) {
  ++totals.interrupts;
  if (owed == 0) {
    return;
  }
  --owed;
  if (one_in(2)) {
    ++totals.uncleared;
  } else {
    write_pcr(kPcrSupervisor | instructions_on_both());
  }
  overflow_soon();
}

static void storm() {
  write_pcr(kPcrSupervisor | instructions_on_both());
  owed = 1 + random_below(kLongestStorm);
  overflow_soon();
  for (unsigned spins = 0; owed != 0 && spins < 100 * kLongestStorm; ++spins) {
    spin(300);
  }
  expect(owed, 0);
  owed = 0;
}

// It waits first, since the limit on the rate may be holding an interrupt back.
static void expect_own_counts() {
  const uint64_t turns = 1 + random_below(100000);
  write_pcr(0);
  write_pic(0);
  spin(10000);
  const uint64_t before = totals.interrupts;
  spin_with_pcr(turns, kPcrSupervisor | instructions_on_both());
  const uint64_t pic = read_pic();
  totals.expect_count(pic >> 32, spun_with_pcr(turns));
  totals.expect_count((uint32_t)pic, ultra3 || niagara2 ? spun_with_pcr(turns) : 0);
  expect(totals.interrupts, before);
}

static void step() {
  const bool in_user_mode = one_in(4);
  if (in_user_mode) {
    enter_user_mode();
  }
  access_at_random(in_user_mode);
  if (one_in(4)) {
    call_at_random();
  }
  if (in_user_mode) {
    leave_user_mode();
  }
  if (one_in(2048)) {
    storm();
  }
}

static void hammer() {
  on_overflow = handle;
  for (; totals.accesses < wanted_accesses; ++totals.bouts) {
    for (unsigned i = 0; i < kStepsPerBout; ++i) {
      step();
    }
    expect_own_counts();
  }
  totals.report_all();
  report("calls", calls);
  report("calls_granted", calls_granted);
}

constexpr Check kHostileChecks[] = {{"hammer", hammer}};
const Group kHostile{"hostile", kHostileChecks};

}  // namespace guest::hostile_checks
