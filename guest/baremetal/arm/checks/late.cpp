// SPDX-License-Identifier: MIT
// Counters at the edge of overflow, on the strict emulator, which lands events on them while the
// hypervisor runs and says how many. Each of several guests on one CPU runs this.
#include <vpmu/ring.h>

#include <algorithm>

#include "check.h"
#include "harness/random.h"
#include "listener.h"
#include "pmu.h"
#include "xen_control.h"

namespace guest::late_checks {
namespace {

constexpr unsigned kRounds = 600;
constexpr uint64_t kEdge = uint64_t{1} << 32;
constexpr uint64_t kLateOnly = 0x15;  // L1D_CACHE_WB, which no instruction causes.
constexpr uint64_t kNowhere = filter::kNoKernel | filter::kNoUser;
constexpr uint64_t kTurn = 1'000'000;  // Of rotation, in instructions.

// libgcc's own needs the FPU.
unsigned bits_in(uint64_t mask) {
  unsigned bits = 0;
  for (; mask != 0; mask >>= 1) {
    bits += mask & 1;
  }
  return bits;
}

unsigned physical = kCycleIndex;  // With more event counters enabled, counts are estimates.

struct {
  uint64_t events;
  uint64_t overflows;  // That only a late event can have caused.
  uint64_t exact_rounds;
  uint64_t estimated_rounds;
  uint64_t switches;
} totals;

struct Counter {
  unsigned number;
  bool counts;   // At the level that the round runs at.
  uint64_t own;  // The events of the guest's own that it is known to get.
  uint64_t start;
  uint64_t gain;  // When it was last read.

  bool is_cycles() const { return number == kCycleIndex; }
  uint64_t bit() const { return uint64_t{1} << number; }
  Reg value() const { return is_cycles() ? kPmccntr : pmevcntr(number); }
  uint64_t bits() const { return is_cycles() ? pmu::kCycleBits : pmu::counter_bits(); }
  uint64_t headroom() const { return kEdge - 1 - (start & (kEdge - 1)); }
  bool near_edge() const { return counts && headroom() < kEdge / 2; }

  // Most start a few events from the edge. The rest can get a flag only from another counter.
  void restart(unsigned margin) {
    const uint64_t low = one_in(4) ? random_word() / 4 : kEdge - 1 - own - random_below(margin);
    start = (uint64_t{random_word()} << 32 | low) & bits();
    gain = 0;
    write(value(), start);
  }
};

class Round {
 public:
  explicit Round(unsigned number) : number_{number} {
    for (unsigned n = 0; n < counters_.size(); ++n) {
      counters_[n] = {n < pmu::counters() ? n : kCycleIndex, false, 0, 0, 0};
    }
    write(kPmcntenclr, pmu::all_counters());
    write(kPmovsclr, pmu::all_counters());
    write(kPmintenset, random_word());
    write(kPmintenclr, random_word());
  }

  // Instructions and cycles, which the trap at the loop's end may take over the edge.
  void count_loop(uint64_t length) {
    const Level level = one_in(2) ? Level::kKernel : Level::kUser;
    for (Counter& counter : counters_) {
      const uint64_t filter = filter::combination(random_below(filter::kCombinations));
      const bool enabled = counter.number < physical || counter.is_cycles();
      counter.counts = enabled && pmu::counts_at(level, filter);
      counter.own = counter.counts ? length : 0;
      write(pmevtyper(counter.number), filter | (counter.is_cycles() ? 0 : event::kInstructions));
      counter.restart(kMargin);
      enable(enabled ? counter.bit() : 0);
    }
    pmu::run_briefly(level);
  }

  // The event counters get late events alone, so that any trap may take them over the edge.
  void operate() {
    for (Counter& counter : counters_) {
      counter.counts = counter.is_cycles() ? one_in(4) : !one_in(4);
      select(counter, kLateOnly);
      counter.restart(counter.is_cycles() ? 100 * kMargin : kMargin);
    }
    untold_ = counters_.back().counts ? kCycleBit : 0;
    enable(random_word());
    write(kPmcr, pmcr::kEnable);
    for (unsigned steps = 1 + random_below(8); steps != 0; --steps) {
      step(counters_[random_below(counters_.size())]);
    }
    write(kPmcr, 0);
  }

  void judge() {
    uint64_t landed = 0;
    uint64_t flags = 0;
    for (Counter& counter : counters_) {
      observe(counter);
      const bool told = (untold_ & counter.bit()) == 0;
      landed += told ? counter.gain - counter.own : 0;
      if (counter.gain > counter.headroom()) {
        flags |= counter.bit();
        totals.overflows += told ? 1 : 0;
      }
    }
    expect(read(kPmovsset) & ~overwritten_, flags & ~overwritten_);

    const bool exact = (untold_ | overwritten_) == 0;
    expect_between(landed, exact ? injected() : 0, injected());
    totals.events += injected();
    totals.exact_rounds += exact ? 1 : 0;
    totals.estimated_rounds += (untold_ & ~kCycleBit) != 0 ? 1 : 0;
  }

 private:
  static constexpr unsigned kMargin = 6;

  uint64_t injected() const { return arch::late_events() - events_before_; }

  void enable(uint64_t bits) {
    write(kPmcntenset, bits);
    enabled_ |= bits & pmu::all_counters() & ~kCycleBit;
    untold_ |= bits_in(enabled_) > physical ? enabled_ : 0;
  }

  static void select(const Counter& counter, uint64_t event) {
    const uint64_t filter = !counter.counts ? kNowhere : one_in(2) ? filter::kNoUser : 0;
    write(pmevtyper(counter.number), filter | (counter.is_cycles() ? 0 : event));
  }

  // It never falls, and gains no more than was injected; if untold, than the time allows besides.
  void observe(Counter& counter) {
    set_case(number_ << 8 | counter.number);
    const uint64_t gain = (read(counter.value()) - counter.start) & counter.bits();
    const uint64_t untold = (untold_ & counter.bit()) != 0 ? arch::now() - began_ : 0;
    expect_between(gain, std::max(counter.gain, counter.own),
                   counter.counts ? counter.own + injected() + untold : 0);
    counter.gain = gain;
  }

  void step(Counter& counter) {
    switch (random_below(10)) {
      case 0:
        return enable(counter.bit());
      case 1:
        return write(kPmcntenclr, counter.bit());
      case 2:
        return select(counter, one_in(2) ? kLateOnly : event::kSoftwareIncrement);
      case 3:
        return write(kPmcr, one_in(2) ? pmcr::kEnable : 0);
      case 4:
        overwrite(counter);
        return counter.restart(kMargin);
      case 5:
        return one_in(4) ? zero_event_counters() : expect_no_stray_flag();
      case 6:
      case 7:
        return give_way();
      default:
        return observe(counter);
    }
  }

  // Events that land just before a write are lost with the old value, but not their overflow.
  void overwrite(const Counter& counter) {
    overwritten_ |= counter.near_edge() ? counter.bit() : kLossMark;
  }

  void zero_event_counters() {
    for (Counter& counter : counters_.first(pmu::counters())) {
      overwrite(counter);
      counter.start = counter.gain = 0;
    }
    write(kPmcr, pmcr::kEnable | pmcr::kResetEvents);
  }

  void expect_no_stray_flag() {
    uint64_t possible = overwritten_;
    for (const Counter& counter : counters_) {
      possible |= counter.near_edge() ? counter.bit() : 0;
    }
    expect(read(kPmovsset) & ~possible, 0);
  }

  // By a yield, or now and then by a timer: the scheduler's, or that of a turn.
  static void give_way() {
    const uint64_t before = arch::now();
    if (one_in(16)) {
      arch::spin(UINT64_MAX, kTurn);
      return;
    }
    xen_yield();
    totals.switches += arch::now() - before > 5000 ? 1 : 0;
  }

  static constexpr uint64_t kLossMark = uint64_t{1} << 63;

  Counter storage_[kCycleIndex + 1];
  std::span<Counter> counters_{storage_, pmu::counters() + 1};
  unsigned number_;
  uint64_t began_ = arch::now();
  uint64_t events_before_ = arch::late_events();
  uint64_t enabled_ = 0;      // The event counters that have been, at any time.
  uint64_t untold_ = 0;       // Their gains are estimates, or include the guest's own cycles.
  uint64_t overwritten_ = 0;  // Their flags may be from an earlier value.
};

// The guest gets one interrupt for each of its own flags, and none for another's.
void expect_interrupts() {
  write(kPmcntenclr, pmu::all_counters());
  write(kPmintenset, pmu::all_counters());
  const unsigned flags = bits_in(read(kPmovsset));
  listener::start();
  write(kPmcr, pmcr::kEnable);
  expect(listener::taken(), flags);
  write(kPmcr, 0);
}

void rounds() {
  write(kPmuserenr, userenr::kAll);
  const uint64_t length = pmu::run_briefly();
  for (unsigned number = 0; number < kRounds; ++number) {
    Round round{number};
    one_in(4) ? round.count_loop(length) : round.operate();
    round.judge();
    if (one_in(16)) {
      expect_interrupts();
    }
  }
  report("events", totals.events);
  report("overflows", totals.overflows);
  report("exact_rounds", totals.exact_rounds);
  report("estimated_rounds", totals.estimated_rounds);
  report("switches", totals.switches);
}

// As dom0: its counters rotate over half as many, and the host's sampler overflows inside Xen on
// whichever counter is free.
void rotate_and_sample() {
  static xen_vpmu_op op{.version = XEN_VPMU_VERSION, .cmd = XEN_VPMU_next_domain, .u = {}};
  expect(xen_control(op), 0);
  op.cmd = XEN_VPMU_set_domain;
  op.u.domain.policy.physical = physical = pmu::counters() / 2;
  expect(xen_control(op), 0);

  op.cmd = XEN_VPMU_sampler_start;
  op.u.sampler = {};
  op.u.sampler.period = 5000;
  op.u.sampler.event = event::kInstructions;
  op.u.sampler.modes = 1 << VPMU_MODE_HYPERVISOR;
  expect(xen_control(op), 0);
}

constexpr Check kChecks[] = {{"rounds", rounds, 1}};
constexpr Check kHostChecks[] = {{"rotate_and_sample", rotate_and_sample, 2}};

const Group kLate{"late", kChecks};
const Group kLateHost{"late_host", kHostChecks};

}  // namespace
}  // namespace guest::late_checks
