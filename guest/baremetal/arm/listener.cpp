// SPDX-License-Identifier: MIT
#include "listener.h"

#include "platform/gic.h"
#include "pmu.h"

namespace guest::listener {
namespace {

// A line that no cleared flag lowers must fail its check, not hang the guest.
constexpr unsigned kStorm = 64;

volatile unsigned calls;
unsigned calls_to_ignore;

void handle() {
  calls = calls + 1;
  if (calls > calls_to_ignore) {
    const uint64_t flags = read(kPmovsclr);
    write(kPmovsclr, flags & -flags);
  }
  if (calls > calls_to_ignore + kStorm) {
    gic::disable_pmu_interrupt();
  }
}

}  // namespace

void start(unsigned ignored) {
  calls = 0;
  calls_to_ignore = ignored;
  gic::set_pmu_handler(handle);
  gic::enable_pmu_interrupt();
}

unsigned taken() {
  constexpr uint64_t kQuietInstructions = 100'000;
  arch::unmask_interrupts();
  unsigned before;
  do {
    before = calls;
    arch::spin(UINT64_MAX, kQuietInstructions);
  } while (calls != before);
  arch::mask_interrupts();
  return calls;
}

void raise_line() {
  write(kPmcr, pmcr::kEnable);
  write(kPmintenset, kCycleBit);
  write(kPmovsset, kCycleBit);
}

}  // namespace guest::listener
