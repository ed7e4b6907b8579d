// SPDX-License-Identifier: MIT
#include "checks/storm.h"

#include "check.h"
#include "harness/random.h"
#include "platform/gic.h"
#include "pmu.h"

namespace guest::storm {
namespace {

uint64_t patience;
uint64_t interrupts;
uint64_t uncleared;  // Those that were ended with their cause in place.

// The interrupts that the handler has yet to bring about.
volatile unsigned owed;

// The count goes on in the handler, so the overflow falls at any point of it.
void overflow_soon() { write(kPmccntr, UINT32_MAX - random_below(300)); }

void handle() {
  ++interrupts;
  if (owed == 0) {
    return write(kPmovsclr, UINT64_MAX);
  }
  owed = owed - 1;
  if (one_in(2)) {
    uncleared += (read(kPmovsset) & read(kPmintenset)) != 0 ? 1 : 0;
  } else {
    write(kPmovsclr, UINT64_MAX);
    overflow_soon();
  }
}

}  // namespace

void start(uint64_t spins) {
  patience = spins;
  interrupts = uncleared = 0;
  gic::set_pmu_handler(handle);
}

void take_pending() {
  owed = random_below(3);
  arch::unmask_interrupts();
  arch::mask_interrupts();
}

void raise() {
  constexpr unsigned kLongest = 200;
  write(kPmcr, pmcr::kEnable);
  write(kPmccfiltr, 0);
  write(kPmcntenset, kCycleBit);
  write(kPmintenset, kCycleBit);
  overflow_soon();
  gic::enable_pmu_interrupt();
  owed = 1 + random_below(kLongest);
  arch::unmask_interrupts();
  for (uint64_t spins = 0; owed != 0 && spins < patience; ++spins) {
    arch::spin(0, 0);
  }
  arch::mask_interrupts();
  expect(owed, 0);
}

void report_totals() {
  report("interrupts", interrupts);
  report("uncleared", uncleared);
}

}  // namespace guest::storm
