// SPDX-License-Identifier: MIT
// A second CPU that goes off and on has a PMU of its own each time.
#include "check.h"
#include "checks/state.h"
#include "listener.h"
#include "platform/gic.h"
#include "platform/psci.h"
#include "pmu.h"

namespace guest::cpus_checks {
namespace {

// Goes off with every counter running and the interrupt pending.
void leave_in_use() {
  state::fill();
  pmu::count_on_all(0);
  listener::raise_line();
}

void across_power_cycles(void (*work)()) {
  for (unsigned cycle = 0; cycle < 3; ++cycle) {
    expect(psci::run_on_second_cpu(work), true);
  }
}

void keeps_its_counters() {
  across_power_cycles([] {
    expect(read(kPmcr) >> pmcr::kCountShift & 0x1f, pmu::counters());
    pmu::reset();
    pmu::count_on_all(0);
    const uint64_t length = pmu::run_briefly();
    expect(read(kPmccntr), length);
    for (unsigned n = 0; n < pmu::counters(); ++n) {
      expect(read(pmevcntr(n)), length);
    }
    leave_in_use();
  });
}

// The architecture leaves most of it UNKNOWN. vpmu promises zero.
void comes_on_clean() {
  across_power_cycles([] {
    state::expect_zero();
    leave_in_use();
  });
}

void comes_on_quiet() {
  across_power_cycles([] {
    gic::init_cpu();
    listener::start();
    expect(listener::taken(), 0);
    leave_in_use();
  });
}

void has_its_own_interrupt() {
  across_power_cycles([] {
    pmu::reset();
    gic::init_cpu();
    listener::start();
    listener::raise_line();
    expect(listener::taken(), 1);
    leave_in_use();
  });
  listener::start();
  expect(listener::taken(), 0);
}

void leaves_the_first_alone() {
  state::fill();
  write(kPmccntr, 1);
  const state::Snapshot before = state::capture();
  across_power_cycles([] {
    pmu::reset();
    leave_in_use();
  });
  state::expect_unchanged(before);
}

constexpr Check kChecks[] = {
    {"keeps_its_counters", keeps_its_counters},
    {"comes_on_clean", comes_on_clean},
    {"comes_on_quiet", comes_on_quiet},
    {"has_its_own_interrupt", has_its_own_interrupt},
    {"leaves_the_first_alone", leaves_the_first_alone},
};

}  // namespace

const Group kCpus{"cpus", kChecks};

}  // namespace guest::cpus_checks
