// SPDX-License-Identifier: MIT
// What FreeBSD's hwpmc does with a PMU.
#include "drivers/hwpmc.h"

#include "check.h"

namespace guest::hwpmc_checks {

constexpr unsigned kTurns = 1000, kPeriod = 10000;

static void begin_driver(uint64_t id) {
  begin_case(id);
  hwpmc_init();
}

static void start(unsigned n, unsigned modes, uint32_t period) {
  expect(
      hwpmc_allocate(n, kInstructions, modes, period) || hwpmc_allocate(n, kCycles, modes, period),
      true);
  hwpmc_start(n);
}

static void counts_each_event() {
  for (const Event event : {kCycles, kInstructions}) {
    for (const unsigned n : each_counter()) {
      begin_driver(event << 4 | n);
      if (hwpmc_allocate(n, event, kInUser, 0)) {
        call_in(kUser, glide, kTurns);
        hwpmc_start(n);
        call_in(kUser, glide, kTurns);
        hwpmc_stop(n);
        call_in(kUser, glide, kTurns);
        for (const unsigned other : each_counter()) {
          expect(hwpmc_read(other), other == n ? glided(kTurns) : 0);
        }
      }
    }
  }
}

static void filters() {
  constexpr unsigned kDriver = 500, kUserTurns = 100, kKernelTurns = 300;
  for (unsigned modes = 0; modes <= (kInUser | kInKernel); ++modes) {
    for (const unsigned n : each_counter()) {
      begin_driver(modes << 4 | n);
      start(n, modes, 0);
      call_in(kUser, glide, kUserTurns);
      call_in(kKernelEe, glide, kKernelTurns);
      hwpmc_stop(n);
      const uint64_t user = modes == kInKernel ? 0 : glided(kUserTurns);
      const uint64_t kernel = modes == kInUser ? 0 : glided(kKernelTurns);
      expect_between(hwpmc_read(n), user + kernel, user + kernel + (kernel != 0 ? kDriver : 0));
    }
  }
}

static void extends_counts() {
  const uint64_t first = 6 * (uint64_t)kNegative - 500;
  hwpmc_init();
  for (const unsigned n : each_counter()) {
    start(n, kInUser, 0);
    hwpmc_write(n, first - 100 * (uint64_t)n);
  }
  call_in(kUser, glide, kTurns);
  for (const unsigned n : each_counter()) {
    expect(hwpmc_read(n), first - 100 * (uint64_t)n + glided(kTurns));
  }
  expect(hwpmc.handled, model->counters);
  expect(hwpmc.ignored, 0);
}

static void expect_user_samples(unsigned n) {
  const HwpmcCounter* counter = &hwpmc.counter[n];
  expect(counter->samples, glided(kTurns) / counter->period);
  expect(counter->samples_in_user_mode, counter->samples);
  expect(counter->samples_in_glide, counter->samples);
  expect(counter->overshoot, 0);
  expect(hwpmc_read(n), counter->period - glided(kTurns) % counter->period);
}

static void samples_user_mode() {
  for (const unsigned n : each_counter()) {
    begin_driver(n);
    start(n, kInUser, kPeriod);
    call_in(kKernelEe, glide, kTurns);
    call_in(kUser, glide, kTurns);
    expect_user_samples(n);
  }
}

// The end of the handler is counted too.
static void samples_the_kernel() {
  constexpr unsigned kHandler = 300;
  const HwpmcCounter* counter = &hwpmc.counter[0];
  hwpmc_init();
  start(0, kInKernel, kPeriod);
  call_in(kUser, glide, kTurns);
  call_in(kKernelEe, glide, kTurns);
  hwpmc_stop(0);
  expect_between(counter->samples, glided(kTurns) / kPeriod, glided(kTurns) / (kPeriod - kHandler));
  expect(counter->samples_in_glide, counter->samples);
  expect(counter->samples_in_user_mode, 0);
  expect(counter->overshoot, 0);
}

// Where the freeze does not come at once, the handler finds the counter past the overflow.
static void overshoot() {
  constexpr unsigned kLateTurns = 50;
  hwpmc_init();
  start(0, kInKernel, kPeriod);
  modify(model->control, is(kE500) ? kPmgc0Fcece : kFcece, 0);
  call_in(kKernel, glide, kLateTurns);
  expect(hwpmc_read(0), 1);
  allow_interrupts();
  hwpmc_stop(0);
  expect(hwpmc.counter[0].samples, 1);
  expect_between(hwpmc.counter[0].overshoot, glided(kLateTurns) - kPeriod,
                 glided(kLateTurns) - kPeriod + 500);
  expect_between(hwpmc_read(0), kPeriod - 1000, kPeriod - 1);
}

static void longest_period() {
  hwpmc_init();
  start(0, kInUser, kNegative - 1);
  call_in(kUser, glide, kTurns);
  expect_user_samples(0);
}

// Every period is a multiple of the first, so many overflows share an interrupt.
static void serves_every_counter() {
  hwpmc_init();
  for (const unsigned n : each_counter()) {
    start(n, kInUser, kPeriod * (1 + n / 2));
  }
  call_in(kUser, glide, kTurns);
  for (const unsigned n : each_counter()) {
    expect_user_samples(n);
  }
  expect(hwpmc.handled, glided(kTurns) / kPeriod);
  expect(hwpmc.ignored, 0);
}

// The time base is a source that the handler does not know.
static void gives_up_without_a_source() {
  hwpmc_init();
  start(0, kInUser, 0);
  modify(model->control, 0, kTbee | 1 << kTbselShift);
  call_in(kUser, glide, kTurns);
  expect(hwpmc.ignored, 1);

  modify(model->control, kTbee | kFc, 0);
  hwpmc_write(0, kNegative - 100);
  call_in(kUser, glide, kTurns);
  expect(pmc(0), kNegative);
  expect(pmu_interrupts, 1);
}

static void stops_a_counter_without_room() {
  constexpr unsigned kRoom = 5;
  hwpmc_init();
  start(0, kInUser, kPeriod / 2);
  start(1, kInUser, kPeriod);
  hwpmc.counter[0].room = kRoom;
  call_in(kUser, glide, kTurns);
  expect(hwpmc.counter[0].samples, kRoom);
  expect(hwpmc_read(0), kPeriod / 2);
  expect_user_samples(1);
}

constexpr Check kChecks[] = {
    {"counts_each_event", counts_each_event, kHwpmcFamilies},
    {"filters", filters, kHwpmcFamilies},
    {"extends_counts", extends_counts, kHwpmcFamilies},
    {"samples_user_mode", samples_user_mode, kHwpmcFamilies},
    {"samples_the_kernel", samples_the_kernel, kHwpmcFamilies},
    {"overshoot", overshoot, kHwpmcFamilies},
    {"longest_period", longest_period, kHwpmcFamilies},
    {"serves_every_counter", serves_every_counter, kHwpmcFamilies},
    {"gives_up_without_a_source", gives_up_without_a_source, kHwpmcFamilies & ~kE500},
    {"stops_a_counter_without_room", stops_a_counter_without_room, kHwpmcFamilies}};

const Group kHwpmc{"hwpmc", kChecks};

static void past_32_bits() {
  constexpr unsigned kLongTurns = (1 << 24) + 12345;
  hwpmc_init();
  start(0, kInUser, 0);
  call_in(kUser, glide, kLongTurns);
  expect(hwpmc_read(0), glided(kLongTurns));
  expect(hwpmc.handled, 2);
  report("long_count", hwpmc_read(0));
}

constexpr Check kLongChecks[] = {{"past_32_bits", past_32_bits, kHwpmcFamilies}};
const Group kLong{"long", kLongChecks};

}  // namespace guest::hwpmc_checks
