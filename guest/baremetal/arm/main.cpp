// SPDX-License-Identifier: MIT
// Obeys the command line in the device tree.
#include "check.h"
#include "listener.h"
#include "platform/console.h"
#include "platform/device_tree.h"
#include "platform/gic.h"
#include "platform/psci.h"
#include "pmu.h"
#include "trapping.h"

namespace guest {
namespace {

bool stays_on;

const Setting kSwitches{"switches", wanted_switches};
const Setting kIgnoreSpsr{"ignore_spsr", ignore_spsr};
const Setting kStayOn{"stay_on", stays_on};

}  // namespace

bool prepare_and_run(const Group& group, const Check& check) {
  if (group.start != Start::kAnyMachine) {
    if (!gic::has_pmu_interrupt()) {
      fail("the device tree has no PMU");
    }
    pmu::identify();
  }
  if (check.needs > pmu::counters()) {
    print("check ", group.name, ".", check.name, " inapplicable counters=", check.needs);
    return true;
  }
  if (group.start == Start::kReset) {
    pmu::reset();
    listener::taken();  // What an earlier check left pending is not this one's fault.
    listener::start();
  }
  run_check(group, check);
  return true;
}

void halt() {
  if (stays_on) {
    for (;;) {
      arch::wait_for_interrupt();
    }
  }
  psci::system_off();
}

void guest_main(const void* device_tree) {
  const DeviceTree tree{device_tree};
  console::init(tree);
  psci::init(tree);
  if (!gic::init(tree)) {
    fail("the device tree has no GICv2 or GICv3");
  }
  learn_words();
  obey(tree.named("chosen").text("bootargs"));
  halt();
}

void guest_fault(uintptr_t syndrome, uintptr_t image_offset) {
  fail("exception with syndrome ", Hex{syndrome}, " at ", Hex{image_offset});
}

}  // namespace guest
