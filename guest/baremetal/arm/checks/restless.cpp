// SPDX-License-Identifier: MIT
// Gives up its CPU all the time, so that Xen moves it with timers and interrupts under way.
// The checks need Xen, and no exact clock or count of cycles.
#include "check.h"
#include "harness/random.h"
#include "platform/gic.h"
#include "pmu.h"
#include "trapping.h"
#include "xen_control.h"

namespace guest::restless_checks {
namespace {

constexpr uint32_t kTimerMasked = 2;
constexpr uint32_t kTimerExpired = 4;

// The counters with even numbers count software increments, and the others cycles.
constexpr uint32_t kIncremented = 0x5555'5555;
constexpr unsigned kMostCounters = 31;
constexpr unsigned kRoundsPerReport = 32;

uint64_t flags_seen;
uint64_t naps = 1;

const Setting kNaps{"naps", naps};

void serve_pmu() {
  const uint64_t flags = read(kPmovsclr);
  if (one_in(4)) {
    xen_yield();
  }
  write(kPmovsclr, flags);
  flags_seen |= flags;
}

// Like Linux, it ignores the timer's interrupt before the deadline. A timer that is masked then
// would never fire.
void nap(unsigned most_microseconds, void (*wait)()) {
  arch::start_timer(arch::now() +
                    random_below(most_microseconds) * (arch::ticks_per_second() / 1'000'000));
  for (uint32_t control = 0; (control & (kTimerExpired | kTimerMasked)) == 0;) {
    wait();
    const uint32_t id = gic::acknowledge();
    if (id == gic::kSpurious) {
      continue;
    }
    if (id == gic::pmu_interrupt()) {
      serve_pmu();
    } else {
      control = arch::timer_control();
      expect((control & (kTimerExpired | kTimerMasked)) == kTimerMasked, false);
    }
    gic::end(id);
  }
  arch::stop_timer();
}

void keeps_waking() {
  for (uint64_t done = 0; done < naps && !has_failed(); ++done) {
    nap(
        500, one_in(8) ? arch::wait_for_interrupt : [] { arch::spin(0, 0); });
  }
}

// Starts every counter near its overflow, and returns the flags that the increments must raise.
uint64_t count_one_round() {
  uint64_t counts[kMostCounters] = {};
  for (unsigned n = 0; n < pmu::counters(); ++n) {
    counts[n] = UINT32_MAX - random_below(n % 2 == 0 ? 40 : 2'000'000);
    write(pmevcntr(n), counts[n]);
  }
  for (unsigned step = 0; step < 40; ++step) {
    const uint32_t chosen = random_word();
    write(kPmswinc, chosen);
    for (unsigned n = 0; n < pmu::counters(); n += 2) {
      counts[n] += chosen >> n & 1;
    }
    if (one_in(16)) {
      nap(8000, one_in(16) ? xen_yield : arch::wait_for_interrupt);
    }
  }
  uint64_t overflows = 0;
  for (unsigned n = 0; n < pmu::counters(); n += 2) {
    set_case(n);
    expect(read(pmevcntr(n)) & UINT32_MAX, counts[n] & UINT32_MAX);
    overflows |= counts[n] >> 32 << n;
  }
  return overflows;
}

// It ends only at a mismatch.
void counts_exactly() {
  constexpr unsigned kPatience = 2000;  // In naps, for an interrupt that the rate limit holds back.
  for (unsigned n = 0; n < pmu::counters(); ++n) {
    pmu::program(n, n % 2 == 0 ? event::kSoftwareIncrement : event::kCycles);
  }
  write(kPmintenset, pmu::all_counters());
  write(kPmcr, pmcr::kEnable);
  for (uint64_t rounds = 1; !has_failed(); ++rounds) {
    flags_seen = 0;
    const uint64_t overflows = count_one_round();
    for (unsigned waits = 0; waits < kPatience && !has_failed() && (overflows & ~flags_seen) != 0;
         ++waits) {
      nap(10'000, arch::wait_for_interrupt);
    }
    expect(flags_seen & kIncremented, overflows);
    if (!has_failed() && rounds % kRoundsPerReport == 1) {
      report("rounds", rounds);
    }
  }
}

constexpr Check kTimerChecks[] = {{"keeps_waking", keeps_waking}};
constexpr Check kChecks[] = {{"counts_exactly", counts_exactly, 1}};

}  // namespace

const Group kTimer{"timer", kTimerChecks, Start::kAnyMachine};
const Group kRestless{"restless", kChecks};

}  // namespace guest::restless_checks
