/* SPDX-License-Identifier: MIT */
/*
 * Any value to PCR, PIC and the hypervisor's calls, from either mode, amid storms of interrupts.
 * The machine has one CPU, so the exact counts are the guest's own, between bouts.
 */
#include "check.h"
#include "cpu.h"

#define STEPS_PER_BOUT 8192
#define LONGEST_STORM 200
#define ULTRA3_INSTRUCTIONS (1UL << 11 | 1UL << 4)

uint64_t seed = 1;
uint64_t wanted_accesses = 1;

static struct {
  uint64_t accesses;
  uint64_t done_in_kernel;
  uint64_t done_in_user;
  uint64_t calls;
  uint64_t calls_granted;
  uint64_t interrupts;
  uint64_t uncleared; /* Interrupts that were ended without a write to PCR. */
  uint64_t bouts;
  uint64_t error; /* The sum of every count's distance from the truth. */
} totals;

/* The interrupts that the handler has yet to bring about. */
static volatile unsigned owed;

static uint64_t draw(void) {
  seed = seed * 6364136223846793005UL + 1442695040888963407UL;
  return seed >> 32;
}

static uint64_t instructions_on_both(void) {
  return ultra3 ? ULTRA3_INSTRUCTIONS
                : upper_instructions() | (niagara2 ? N2_INSTRUCTIONS_LOWER : 0);
}

/* Noise alone would leave the counters idle or far from an overflow, and every call refused. */
static uint64_t draw_value(void) {
  const uint64_t high = draw();
  const uint64_t low = draw();
  switch (draw() % 5) {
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

/* As often as not, of register 0 or of the CPU's own group, and for version 1. */
static void call_at_random(void) {
  const uint64_t a = draw() % 2 == 0 ? 0 : draw_value();
  const uint64_t b = draw() % 2 == 0 ? 1 : draw_value();
  const uint64_t choice = draw();
  const struct reply reply =
      choice % 4 == 0 ? hypercall(CORE_TRAP, choice / 4 % 4, own_group() ^ a, b, draw_value())
                      : fast_call(FAST_NIAGARA1_GETPERF + choice / 4 % 8, a, b);
  const unsigned fault = take_fault();
  EXPECT(fault == 0 ? reply.status <= H_ENOTSUPPORTED : fault >= TRAP_SOFTWARE, true);
  ++totals.calls;
  totals.calls_granted += fault == 0 && reply.status == H_EOK;
}

static void access_at_random(bool in_user_mode) {
  const uint64_t value = draw_value();
  const uint64_t form = draw() % (draw() % 8 == 0 ? ACCESS_FORMS : USUAL_ACCESS_FORMS);
  make_access(form, value, draw() % 2 == 0 ? 0 : draw_value());
  const unsigned fault = take_fault();
  EXPECT(fault == 0 || fault == TRAP_ILLEGAL_INSTRUCTION ||
             (in_user_mode && (fault == TRAP_PRIVILEGED_OPCODE || fault == TRAP_PRIVILEGED_ACTION)),
         true);
  ++totals.accesses;
  *(in_user_mode ? &totals.done_in_user : &totals.done_in_kernel) += fault == 0;
}

/* The count goes on in the handler, so the overflow falls at any point of it. */
static void overflow_soon(void) { write_pic(upper_before_overflow(1 + draw() % 300)); }

static void handle(uint64_t pc __attribute__((unused))) {
  ++totals.interrupts;
  if (owed == 0) {
    return;
  }
  --owed;
  if (draw() % 2 == 0) {
    ++totals.uncleared;
  } else {
    write_pcr(PCR_SUPERVISOR | instructions_on_both());
  }
  overflow_soon();
}

static void storm(void) {
  write_pcr(PCR_SUPERVISOR | instructions_on_both());
  owed = 1 + draw() % LONGEST_STORM;
  overflow_soon();
  for (unsigned spins = 0; owed != 0 && spins < 100 * LONGEST_STORM; ++spins) {
    spin(300);
  }
  EXPECT(owed, 0);
  owed = 0;
}

static void expect_count(uint64_t got, uint64_t want) {
  EXPECT(got, want);
  totals.error += got > want ? got - want : want - got;
}

/* It waits first, since the limit on the rate may be holding an interrupt back. */
static void expect_own_counts(void) {
  const uint64_t turns = 1 + draw() % 100000;
  write_pcr(0);
  write_pic(0);
  spin(10000);
  const uint64_t before = totals.interrupts;
  spin_with_pcr(turns, PCR_SUPERVISOR | instructions_on_both());
  const uint64_t pic = read_pic();
  expect_count(pic >> 32, SPUN_WITH_PCR(turns));
  expect_count((uint32_t)pic, ultra3 || niagara2 ? SPUN_WITH_PCR(turns) : 0);
  EXPECT(totals.interrupts, before);
}

static void step(void) {
  const bool in_user_mode = draw() % 4 == 0;
  if (in_user_mode) {
    enter_user_mode();
  }
  access_at_random(in_user_mode);
  if (draw() % 4 == 0) {
    call_at_random();
  }
  if (in_user_mode) {
    leave_user_mode();
  }
  if (draw() % 2048 == 0) {
    storm();
  }
}

static void hammer(void) {
  on_overflow = handle;
  for (; totals.accesses < wanted_accesses; ++totals.bouts) {
    for (unsigned i = 0; i < STEPS_PER_BOUT; ++i) {
      step();
    }
    expect_own_counts();
  }
  report("accesses", totals.accesses);
  report("done_in_kernel", totals.done_in_kernel);
  report("done_in_user", totals.done_in_user);
  report("calls", totals.calls);
  report("calls_granted", totals.calls_granted);
  report("interrupts", totals.interrupts);
  report("uncleared", totals.uncleared);
  report("bouts", totals.bouts);
  report("error", totals.error);
}

const struct check hostile_checks[] = {{"hammer", hammer}, {0}};
