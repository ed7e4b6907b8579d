// SPDX-License-Identifier: MIT
// Xen lets a vCPU finish its overflow handler before it loses the CPU. These run beside a `rival`,
// and report figures, since what is right depends on the scheduler.
#include <algorithm>
#include <utility>

#include "check.h"
#include "harness/random.h"
#include "platform/gic.h"
#include "pmu.h"
#include "xen_control.h"

namespace guest::grace_checks {
namespace {

constexpr uint64_t kMillion = 1'000'000;

uint64_t ticks(uint64_t microseconds) { return microseconds * arch::ticks_per_second() / kMillion; }

// Whether a short piece of work has taken so long that another guest must have had the CPU.
bool is_absence(uint64_t length) { return length > ticks(200); }

struct Turns {
  uint64_t start = arch::now();
  uint64_t latest = start;
  uint64_t switches = 0;
  uint64_t away = 0;

  // Works for 10 microseconds.
  void step() {
    arch::spin(0, 0);
    const uint64_t before = std::exchange(latest, arch::now());
    if (is_absence(latest - before)) {
      ++switches;
      away += latest - before;
    }
  }

  bool enough() const { return switches >= wanted_switches; }
};

void arm_interrupt() {
  write(kPmcr, pmcr::kEnable);
  write(kPmintenset, kCycleBit);
  gic::enable_pmu_interrupt();
}

// Raises the line, and returns with the interrupt active and its cause cleared.
void enter_handler() {
  write(kPmovsset, kCycleBit);
  expect(gic::acknowledge(), gic::pmu_interrupt());
  write(kPmovsclr, kCycleBit);
}

void leave_handler() { gic::end(gic::pmu_interrupt()); }

// A fifth of the time goes to handlers, in some of which the next overflow comes. Counter 0 is odd
// inside them, for `reader`.
void honest() {
  arm_interrupt();
  Turns turns;
  uint64_t preempted = 0;
  uint32_t mark = 0;
  while (!turns.enough()) {
    enter_handler();
    write(pmevcntr(0), ++mark);
    const uint64_t start = arch::now();
    arch::spin(0, 0);
    const bool again = one_in(2);
    if (again) {
      write(kPmovsset, kCycleBit);
    }
    preempted += is_absence(arch::now() - start) ? 1 : 0;
    write(pmevcntr(0), ++mark);
    leave_handler();

    // The line is still a level.
    const uint32_t next = gic::acknowledge();
    expect(next, again ? gic::pmu_interrupt() : gic::kSpurious);
    if (next != gic::kSpurious) {
      write(kPmovsclr, kCycleBit);
      leave_handler();
    }
    for (unsigned steps = 2 + random_below(5); steps != 0; --steps) {
      turns.step();
    }
  }
  report("preempted_handlers", preempted);
}

// Spins in handlers of `steps` each, or in none. Reports the neighbour's share of the CPU.
void compete(std::string_view share, uint64_t steps) {
  arm_interrupt();
  Turns turns;
  while (!turns.enough()) {
    if (steps != 0) {
      enter_handler();
    }
    for (uint64_t done = 0; done < std::max<uint64_t>(steps, 1) && !turns.enough(); ++done) {
      turns.step();
    }
    if (steps != 0) {
      leave_handler();
    }
  }
  report(share, turns.away * kMillion / (turns.latest - turns.start));
}

void plain() {
  only_measures();
  compete("plain_share_ppm", 0);
}

// The neighbour that a grace keeps waiting. Without one, it wakes within a few microseconds.
void waker() {
  const uint64_t nap = ticks(300);
  const uint64_t start = arch::now();
  uint64_t longest = 0;
  uint64_t waited = 0;
  for (uint64_t naps = 0; naps < wanted_switches; ++naps) {
    const uint64_t due = arch::now() + nap;
    expect(arch::sleep(nap), true);
    const uint64_t late = arch::now() - due;
    gic::end(gic::acknowledge());
    longest = std::max(longest, late);
    waited += late > ticks(25) ? late : 0;
  }
  report("longest_wait_us", longest / ticks(1));
  report("waited_ppm", waited * kMillion / (arch::now() - start));
}

// As dom0, it holds an `honest` domain 1 to read its counters, as `vpmuctl counters` does.
void reader() {
  static xen_vpmu_op op{
      .version = XEN_VPMU_VERSION, .cmd = XEN_VPMU_counters, .u = {.counters = {}}};
  op.u.counters.ref.domid = 1;
  op.u.counters.actions = XEN_VPMU_COUNTERS_READ;
  uint64_t mark = 0;
  uint64_t inside = 0;
  for (uint64_t reads = 0; reads < wanted_switches;) {
    expect(arch::sleep(ticks(1000 + random_below(1000))), true);
    gic::end(gic::acknowledge());
    expect(xen_control(op), 0);
    if (std::exchange(mark, op.u.counters.value[0]) != op.u.counters.value[0]) {
      ++reads;
      inside += mark % 2;
    }
  }
  report("held_handlers", inside);
}

void hog() {
  for (;;) {
    arch::spin(UINT64_MAX, kMillion);
  }
}

constexpr Check kChecks[] = {
    {"honest", honest},
    {"plain", plain},
    {"endless", [] { compete("endless_share_ppm", UINT64_MAX); }},
    {"repeated", [] { compete("repeated_share_ppm", 9); }},
};
constexpr Check kRivalChecks[] = {{"hog", hog}, {"waker", waker}, {"reader", reader}};

}  // namespace

const Group kGrace{"grace", kChecks};
const Group kRival{"rival", kRivalChecks, Start::kAnyMachine};

}  // namespace guest::grace_checks
