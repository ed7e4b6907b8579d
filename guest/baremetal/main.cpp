// SPDX-License-Identifier: MIT
// Runs the groups and checks that the command line names, in that order.
#include <algorithm>
#include <charconv>

#include "check.h"
#include "listener.h"
#include "platform/console.h"
#include "platform/device_tree.h"
#include "platform/gic.h"
#include "platform/psci.h"
#include "pmu.h"
#include "random.h"
#include "timing.h"
#include "trapping.h"

namespace guest {
namespace {

constexpr unsigned kOutputVersion = 1;

constexpr const Group* kGroups[] = {
    &kIdentity, &kRegisters,   &kCounting,  &kChain, &kInterrupt,  &kAccess,   &kCpus,
    &kLeak,     &kSwitching,   &kNeighbour, &kBusy,  &kXen,        &kDisorder, &kDump,
    &kCost,     &kSamplerCost, &kHold,      &kHeld,  &kSwitchCost, &kTrapCost, &kHostile,
    &kWitness,  &kSteady,      &kGrace,     &kRival};

bool stays_on;

[[noreturn]] void finish() {
  print("end");
  if (stays_on) {
    for (;;) {
      arch::wait_for_interrupt();
    }
  }
  psci::system_off();
}

template <typename... Parts>
[[noreturn]] void fail(Parts... parts) {
  print("error ", parts...);
  finish();
}

// Removes the text up to the next separator from `text`, and returns it.
std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view head{text.data(), std::min(text.find(separator), text.size())};
  text.remove_prefix(std::min(head.size() + 1, text.size()));
  return head;
}

void prepare_and_run(const Group& group, const Check& check) {
  if (group.start != Start::kAnyMachine) {
    if (!gic::has_pmu_interrupt()) {
      fail("the device tree has no PMU");
    }
    pmu::identify();
  }
  if (check.counters_needed > pmu::counters()) {
    print("check ", group.name, ".", check.name, " inapplicable counters=", check.counters_needed);
    return;
  }
  if (group.start == Start::kReset) {
    pmu::reset();
    listener::taken();  // What an earlier check left pending is not this one's fault.
    listener::start();
  }
  run_check(group, check);
}

// Runs GROUP or GROUP.CHECK, and says whether there is such a thing.
bool run_named(std::span<const Group* const> groups, std::string_view name) {
  const std::string_view group_name = take_until(name, '.');
  bool found = false;
  for (const Group* group : groups) {
    for (const Check& check : group->checks) {
      if (group->name == group_name && (name.empty() || name == check.name)) {
        prepare_and_run(*group, check);
        found = true;
      }
    }
  }
  return found;
}

uint64_t* setting(std::string_view name) {
  return name == "switches"   ? &wanted_switches
         : name == "accesses" ? &wanted_accesses
         : name == "seed"     ? &seed
                              : nullptr;
}

void obey(std::string_view word) {
  std::string_view value = word;
  if (uint64_t* number = setting(take_until(value, '='))) {
    const auto [end, error] = std::from_chars(value.begin(), value.end(), *number);
    if (error != std::errc{} || end != value.end()) {
      fail("not a number: ", word);
    }
  } else if (word == "ignore_spsr") {
    ignore_spsr = true;
  } else if (word == "stay_on") {
    stays_on = true;
  } else if (!run_named(kGroups, word) && !run_named(arch::groups(), word)) {
    fail("no such group or check: ", word);
  }
}

}  // namespace

void guest_main(const void* device_tree) {
  const DeviceTree tree{device_tree};
  console::init(tree);
  psci::init(tree);
  print("begin ", kOutputVersion);
  if (!gic::init(tree)) {
    fail("the device tree has no GICv2 or GICv3");
  }
  std::string_view command_line = tree.named("chosen").text("bootargs");
  while (!command_line.empty()) {
    if (const std::string_view word = take_until(command_line, ' '); !word.empty()) {
      obey(word);
    }
  }
  finish();
}

void guest_fault(uintptr_t syndrome, uintptr_t image_offset) {
  fail("exception with syndrome ", Hex{syndrome}, " at ", Hex{image_offset});
}

}  // namespace guest
