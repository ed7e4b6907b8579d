// SPDX-License-Identifier: MIT
// What FreeBSD's hwpmc does with a PMU.
#include "drivers/hwpmc.h"

#include "check.h"

enum { TURNS = 1000, PERIOD = 10000 };

static void begin_driver(number id) {
  begin_case(id);
  hwpmc_init();
}

static void start(unsigned n, unsigned modes, uint32_t period) {
  EXPECT(hwpmc_allocate(n, INSTRUCTIONS, modes, period) || hwpmc_allocate(n, CYCLES, modes, period),
         true);
  hwpmc_start(n);
}

static void counts_each_event(void) {
  for (enum event event = CYCLES; event <= INSTRUCTIONS; ++event) {
    FOR_EACH_COUNTER(n) {
      begin_driver(event << 4 | n);
      if (hwpmc_allocate(n, event, IN_USER, 0)) {
        call_in(USER, glide, TURNS);
        hwpmc_start(n);
        call_in(USER, glide, TURNS);
        hwpmc_stop(n);
        call_in(USER, glide, TURNS);
        FOR_EACH_COUNTER(other) { EXPECT(hwpmc_read(other), other == n ? GLIDED(TURNS) : 0); }
      }
    }
  }
}

static void filters(void) {
  enum { DRIVER = 500, USER_TURNS = 100, KERNEL_TURNS = 300 };
  for (unsigned modes = 0; modes <= (IN_USER | IN_KERNEL); ++modes) {
    FOR_EACH_COUNTER(n) {
      begin_driver(modes << 4 | n);
      start(n, modes, 0);
      call_in(USER, glide, USER_TURNS);
      call_in(KERNEL_EE, glide, KERNEL_TURNS);
      hwpmc_stop(n);
      const number user = modes == IN_KERNEL ? 0 : GLIDED(USER_TURNS);
      const number kernel = modes == IN_USER ? 0 : GLIDED(KERNEL_TURNS);
      EXPECT_BETWEEN(hwpmc_read(n), user + kernel, user + kernel + (kernel != 0 ? DRIVER : 0));
    }
  }
}

static void extends_counts(void) {
  const uint64_t first = 6 * (uint64_t)NEGATIVE - 500;
  hwpmc_init();
  FOR_EACH_COUNTER(n) {
    start(n, IN_USER, 0);
    hwpmc_write(n, first - 100 * (uint64_t)n);
  }
  call_in(USER, glide, TURNS);
  FOR_EACH_COUNTER(n) { EXPECT(hwpmc_read(n), first - 100 * (uint64_t)n + GLIDED(TURNS)); }
  EXPECT(hwpmc.handled, model->counters);
  EXPECT(hwpmc.ignored, 0);
}

static void expect_user_samples(unsigned n) {
  const struct hwpmc_counter* counter = &hwpmc.counter[n];
  EXPECT(counter->samples, GLIDED(TURNS) / counter->period);
  EXPECT(counter->samples_in_user_mode, counter->samples);
  EXPECT(counter->samples_in_glide, counter->samples);
  EXPECT(counter->overshoot, 0);
  EXPECT(hwpmc_read(n), counter->period - GLIDED(TURNS) % counter->period);
}

static void samples_user_mode(void) {
  FOR_EACH_COUNTER(n) {
    begin_driver(n);
    start(n, IN_USER, PERIOD);
    call_in(KERNEL_EE, glide, TURNS);
    call_in(USER, glide, TURNS);
    expect_user_samples(n);
  }
}

// The end of the handler is counted too.
static void samples_the_kernel(void) {
  enum { HANDLER = 300 };
  const struct hwpmc_counter* counter = &hwpmc.counter[0];
  hwpmc_init();
  start(0, IN_KERNEL, PERIOD);
  call_in(USER, glide, TURNS);
  call_in(KERNEL_EE, glide, TURNS);
  hwpmc_stop(0);
  EXPECT_BETWEEN(counter->samples, GLIDED(TURNS) / PERIOD, GLIDED(TURNS) / (PERIOD - HANDLER));
  EXPECT(counter->samples_in_glide, counter->samples);
  EXPECT(counter->samples_in_user_mode, 0);
  EXPECT(counter->overshoot, 0);
}

// Where the freeze does not come at once, the handler finds the counter past the overflow.
static void overshoot(void) {
  enum { LATE_TURNS = 50 };
  hwpmc_init();
  start(0, IN_KERNEL, PERIOD);
  modify(model->control, is(E500) ? PMGC0_FCECE : FCECE, 0);
  call_in(KERNEL, glide, LATE_TURNS);
  EXPECT(hwpmc_read(0), 1);
  allow_interrupts();
  hwpmc_stop(0);
  EXPECT(hwpmc.counter[0].samples, 1);
  EXPECT_BETWEEN(hwpmc.counter[0].overshoot, GLIDED(LATE_TURNS) - PERIOD,
                 GLIDED(LATE_TURNS) - PERIOD + 500);
  EXPECT_BETWEEN(hwpmc_read(0), PERIOD - 1000, PERIOD - 1);
}

static void longest_period(void) {
  hwpmc_init();
  start(0, IN_USER, NEGATIVE - 1);
  call_in(USER, glide, TURNS);
  expect_user_samples(0);
}

// Every period is a multiple of the first, so many overflows share an interrupt.
static void serves_every_counter(void) {
  hwpmc_init();
  FOR_EACH_COUNTER(n) { start(n, IN_USER, PERIOD * (1 + n / 2)); }
  call_in(USER, glide, TURNS);
  FOR_EACH_COUNTER(n) { expect_user_samples(n); }
  EXPECT(hwpmc.handled, GLIDED(TURNS) / PERIOD);
  EXPECT(hwpmc.ignored, 0);
}

// The time base is a source that the handler does not know.
static void gives_up_without_a_source(void) {
  hwpmc_init();
  start(0, IN_USER, 0);
  modify(model->control, 0, TBEE | 1 << TBSEL_SHIFT);
  call_in(USER, glide, TURNS);
  EXPECT(hwpmc.ignored, 1);

  modify(model->control, TBEE | FC, 0);
  hwpmc_write(0, NEGATIVE - 100);
  call_in(USER, glide, TURNS);
  EXPECT(pmc(0), NEGATIVE);
  EXPECT(pmu_interrupts, 1);
}

static void stops_a_counter_without_room(void) {
  enum { ROOM = 5 };
  hwpmc_init();
  start(0, IN_USER, PERIOD / 2);
  start(1, IN_USER, PERIOD);
  hwpmc.counter[0].room = ROOM;
  call_in(USER, glide, TURNS);
  EXPECT(hwpmc.counter[0].samples, ROOM);
  EXPECT(hwpmc_read(0), PERIOD / 2);
  expect_user_samples(1);
}

static const struct check checks[] = {
    CHECK(counts_each_event, HWPMC_FAMILIES),
    CHECK(filters, HWPMC_FAMILIES),
    CHECK(extends_counts, HWPMC_FAMILIES),
    CHECK(samples_user_mode, HWPMC_FAMILIES),
    CHECK(samples_the_kernel, HWPMC_FAMILIES),
    CHECK(overshoot, HWPMC_FAMILIES),
    CHECK(longest_period, HWPMC_FAMILIES),
    CHECK(serves_every_counter, HWPMC_FAMILIES),
    CHECK(gives_up_without_a_source, HWPMC_FAMILIES & ~E500),
    CHECK(stops_a_counter_without_room, HWPMC_FAMILIES),
    {0},
};

const struct group hwpmc_group = {"hwpmc", checks, false};

static void past_32_bits(void) {
  enum { LONG_TURNS = (1 << 24) + 12345 };
  hwpmc_init();
  start(0, IN_USER, 0);
  call_in(USER, glide, LONG_TURNS);
  EXPECT(hwpmc_read(0), GLIDED(LONG_TURNS));
  EXPECT(hwpmc.handled, 2);
  report("long_count", hwpmc_read(0));
}

const struct group long_group = {
    "long", (const struct check[]){CHECK(past_32_bits, HWPMC_FAMILIES), {0}}, false};
