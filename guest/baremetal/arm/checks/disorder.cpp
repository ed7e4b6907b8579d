// SPDX-License-Identifier: MIT
// A guest that drives its PMU's line and its GIC in no sensible order must not harm the host.
#include "check.h"
#include "harness/random.h"
#include "listener.h"
#include "platform/gic.h"
#include "platform/psci.h"
#include "pmu.h"
#include "xen_control.h"

namespace guest::disorder_checks {
namespace {

// Enough of them to crowd the PMU's interrupt out of the list registers.
void pend_another() {
  constexpr unsigned kFirstUnused = 16;
  const unsigned id = kFirstUnused + random_below(6);
  gic::enable(id);
  gic::set_pending(id);
}

// All have one priority, so one is active at most. It stays so when its CPU goes off.
uint32_t active = gic::kSpurious;

void acknowledge() {
  if (active == gic::kSpurious) {
    active = gic::acknowledge();
  }
}

void end() {
  if (active != gic::kSpurious) {
    gic::end(active);
    active = gic::kSpurious;
  }
}

constexpr void (*kSteps[])() = {
    listener::raise_line,
    [] { write(kPmovsclr, kCycleBit); },
    gic::enable_pmu_interrupt,
    gic::disable_pmu_interrupt,
    [] { gic::set_pending(gic::pmu_interrupt()); },
    pend_another,
    xen_yield,  // In the PMU's handler, this begins a grace.
    acknowledge,
    end,
    [] {
      acknowledge();
      end();
    },
};

void take_steps(unsigned count) {
  for (unsigned i = 0; i < count; ++i) {
    random_of(kSteps)();
  }
}

// Xen still runs, and the interrupt is a level again.
void expect_recovery() {
  pmu::reset();
  end();
  listener::start();
  listener::taken();
  listener::start(2);
  listener::raise_line();
  expect(listener::taken(), 3);
}

void on_one_cpu() {
  for (unsigned round = 0; round < 300; ++round) {
    set_case(round);
    take_steps(100);
    expect_recovery();
  }
}

void across_power_cycles() {
  for (unsigned round = 0; round < 1000; ++round) {
    set_case(round);
    expect(psci::run_on_second_cpu([] {
             gic::init_cpu();
             take_steps(40);
           }),
           true);
  }
  expect(psci::run_on_second_cpu([] {
           gic::init_cpu();
           expect_recovery();
         }),
         true);
}

constexpr Check kChecks[] = {
    {"on_one_cpu", on_one_cpu},
    {"across_power_cycles", across_power_cycles},
};

}  // namespace

const Group kDisorder{"disorder", kChecks};

}  // namespace guest::disorder_checks
