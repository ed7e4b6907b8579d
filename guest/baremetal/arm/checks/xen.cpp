// SPDX-License-Identifier: MIT
// What Xen adds to the architecture, as an unprivileged domain sees it.
#include "check.h"
#include "listener.h"
#include "platform/gic.h"
#include "pmu.h"
#include "xen_control.h"

namespace guest::xen_checks {
namespace {

void control_is_refused() {
  constexpr long kNotPermitted = -1;
  static xen_vpmu_op op;
  op.version = XEN_VPMU_VERSION;
  // From one below the first command to one above the last.
  for (op.cmd = 0; op.cmd <= XEN_VPMU_break_clear + 1; ++op.cmd) {
    set_case(op.cmd);
    expect(xen_control(op), kNotPermitted);
    expect(op.u.info.midr, 0);
  }
}

constexpr uint64_t kInterrupts = 5000;
volatile uint64_t interrupts;

void raise_again() {
  interrupts = interrupts + 1;
  write(kPmovsclr, kCycleBit);
  if (interrupts < kInterrupts) {
    write(kPmovsset, kCycleBit);
  }
}

void hold_high() {
  interrupts = interrupts + 1;
  if (interrupts >= kInterrupts) {
    write(kPmovsclr, kCycleBit);
  }
}

// A storm is slowed to the default limit, and no interrupt is lost.
template <void (*Handler)()>
void storm_is_limited() {
  constexpr uint64_t kPerSecond = 100'000;
  constexpr uint64_t kLargestBurst = 1600;
  const uint64_t interval = arch::ticks_per_second() / kPerSecond;
  const uint64_t patience = 2 * kInterrupts * interval;
  interrupts = 0;
  gic::set_pmu_handler(Handler);
  const uint64_t start = arch::now();
  listener::raise_line();
  while (interrupts < kInterrupts && arch::now() - start < patience) {
    listener::taken();
  }
  expect_between(arch::now() - start, (kInterrupts - kLargestBurst) * interval, patience);
  expect(interrupts, kInterrupts);
}

constexpr Check kChecks[] = {
    {"control_is_refused", control_is_refused},
    {"rising_line_is_limited", storm_is_limited<raise_again>},
    {"held_line_is_limited", storm_is_limited<hold_high>},
};

}  // namespace

const Group kXen{"xen", kChecks};

}  // namespace guest::xen_checks
