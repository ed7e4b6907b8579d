// SPDX-License-Identifier: MIT
// Counters tick, and flags rise, at any instruction of the hypervisor.
#include <gtest/gtest.h>

#include "fake_host.h"
#include "sweep.h"

namespace fake {
namespace {

constexpr uint64_t kBrink = 0x5'ffff'ffff;

// Calls `check` for each step of `operation`, after one instruction of the guest's has landed
// there. Its counter 0 was at kBrink. `check` is told whether the slot counted it.
void at_each_step(const std::function<void(Cpu&, Guest&, Guest& next)>& operation,
                  const std::function<void(Cpu&, Guest&, Guest& next, bool counted)>& check) {
  for (unsigned step = 0;; ++step) {
    SCOPED_TRACE(step);
    Cpu cpu({.version = kV3p5});
    Guest next(cpu, 1);
    next.start(0, kNotUser | kInstructions, 7);
    Guest guest(cpu, 1);
    guest.start(0, kNotKernel | kInstructions, kBrink);
    Trial trial(step);
    cpu.pmu().before_access = [&] {
      trial.step([&] {
        const uint32_t slots = cpu.pmu().listening(Level::kUser, kInstructions);
        cpu.pmu().land(slots, 1, /*late_flags=*/false);
        return slots != 0;
      });
    };
    operation(cpu, guest, next);
    cpu.pmu().before_access = [] {};
    if (trial.steps <= step) {
      return;
    }
    check(cpu, guest, next, trial.counted);
  }
}

TEST(Tick, InASwitchStaysWithTheGuestThatLeaves) {
  at_each_step([](Cpu& cpu, Guest&, Guest& next) { cpu.switch_to(&next); },
               [](Cpu& cpu, Guest& guest, Guest& next, bool counted) {
                 EXPECT_EQ(next.read(pmevcntr(0)), 7);
                 EXPECT_EQ(next.read(kPmovsset), 0);
                 cpu.switch_to(&guest);
                 EXPECT_EQ(guest.read(pmevcntr(0)), kBrink + counted);
                 EXPECT_EQ(guest.read(kPmovsset), counted);
               });
}

TEST(Tick, InAReadGivesTheValueBeforeOrAfterIt) {
  uint64_t value = 0;
  at_each_step([&](Cpu&, Guest& guest, Guest&) { value = guest.read(pmevcntr(0)); },
               [&](Cpu&, Guest& guest, Guest&, bool) {
                 EXPECT_TRUE(value == kBrink || value == kBrink + 1) << std::hex << value;
                 EXPECT_EQ(guest.read(pmevcntr(0)), kBrink + 1);
               });
}

TEST(Tick, InAWriteCarriesNothingIntoTheNewValue) {
  at_each_step([](Cpu&, Guest& guest, Guest&) { guest.write(pmevcntr(0), 0x100); },
               [](Cpu&, Guest& guest, Guest&, bool counted) {
                 const uint64_t overflowed = guest.read(kPmovsset);
                 EXPECT_EQ(guest.read(pmevcntr(0)), 0x100 + (counted && overflowed == 0));
               });
}

}  // namespace
}  // namespace fake
