// SPDX-License-Identifier: MIT
// Holds every shortcut against the general path. Two machines live the same random life, one
// through the C API's entries and one through Pmu::serve(). The accesses come from the table of
// registers, so a new row is covered as it is.
#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <set>

#include "arm/handles.hpp"
#include "fake_host.h"

namespace fake::shortcuts {
namespace {

namespace arm = vpmu::arm;

struct Setting {
  const char* name;
  Part part{.version = kV3p5, .has_el3 = true};
  uint8_t physical = 4;
  uint32_t max_irq_rate = VPMU_MAX_IRQ_RATE;
  bool direct = false;
};

void PrintTo(const Setting& setting, std::ostream* out) { *out << setting.name; }

constexpr unsigned kCounters = 4;
constexpr unsigned kSteps = 3000;

struct Trap {
  bool aarch32;
  uint32_t syndrome;
  bool user = false;
  uint64_t value = 0;
};

using State = std::vector<uint64_t>;

struct Machine {
  explicit Machine(const Setting& setting) : cpu(setting.part), guest(cpu, policy(setting)) {
    std::ranges::fill(open.words, ~(1U << kCacheRefills));
    cpu.switch_to(nullptr);
    vpmu_arm_vcpu_set_events(guest.state(), &open);
    EXPECT_EQ(vpmu_arm_vcpu_set_direct(guest.state(), setting.direct), VPMU_OK);
    cpu.pmu().traps = !setting.direct;
    cpu.switch_to(&guest);
  }

  static vpmu_policy policy(const Setting& setting) {
    vpmu_policy policy = policy_of(kCounters, setting.physical);
    policy.max_irq_rate = setting.max_irq_rate;
    return policy;
  }

  unsigned tell_port(unsigned result) {
    guest.do_work(result);
    return result;
  }

  unsigned through_entries(Trap& trap, bool own_entry) {
    cpu.enter();
    if (own_entry && !trap.aarch32 && !trap.user) {
      return tell_port(vpmu_arm_sysreg_el1(guest.state(), trap.syndrome, &trap.value));
    }
    const auto entry = trap.aarch32 ? vpmu_arm_cp15_32 : vpmu_arm_sysreg;
    return tell_port(entry(guest.state(), trap.syndrome, trap.user, &trap.value));
  }

  // Direct mode's passing on of a write is a shortcut too, so this saves and restores instead.
  unsigned through_general_path(Trap& trap) {
    cpu.enter();
    arm::Access access = trap.aarch32 ? arm::decode<arm::AArch32>(trap.syndrome, trap.user)
                                      : arm::decode<arm::AArch64>(trap.syndrome, trap.user);
    if (access.row == arm::kNoRow) {
      return VPMU_ARM_NOT_PMU;
    }
    if (trap.aarch32 && !arm::AArch32::operand_is_valid(trap.syndrome)) {
      return VPMU_ARM_UNDEFINED;
    }
    access.rules.direct = arm::Direct::kInHardware;
    return tell_port(to_c(guest.state()->serve(access, trap.value)));
  }

  // A shortcut may leave an overflow for its interrupt, where the general path takes it at once.
  void serve_what_waited() {
    cpu.enter();
    tell_port(to_c(guest.state()->interrupt()));
    cpu.masked = false;
    cpu.run(Level::kKernel, 0);
  }

  State hardware() {
    Pmu& pmu = cpu.pmu();
    State state = {pmu.read(VPMU_ARM_PMCR), pmu.read(VPMU_ARM_PMOVSCLR),
                   pmu.enabled(),           pmu.interrupts(),
                   pmu.user_enable(),       pmu.traps ? 0 : pmu.read(VPMU_ARM_PMSELR)};
    for (const unsigned slot : vpmu::Each{pmu.present()}) {
      state.insert(state.end(), {pmu.type(slot), pmu.value(slot)});
    }
    return state;
  }

  // What the port was told, and then every register.
  State seen() {
    cpu.enter();
    State state = {guest.line(), guest.rises(), guest.deadline(), guest.stats().traps};
    for (const arm::Row& row : arm::kRows) {
      const bool numbered = row.counter == arm::Counter::kNumbered;
      for (const unsigned number : vpmu::Each{numbered ? arm::counter_mask(kCounters) : 1}) {
        Trap trap = read_of(row, row.aarch64 == arm::kNotEncoded, number);
        const unsigned result = through_entries(trap, false);
        state.insert(state.end(), {result, trap.value});
      }
    }
    return state;
  }

  static Trap read_of(const arm::Row& row, bool aarch32, unsigned number) {
    const uint32_t offset = arm::mrc(0, number / 8, number % 8);
    return {aarch32, (aarch32 ? row.aarch32 : row.aarch64) | offset | 1};
  }

  vpmu_events open;
  Cpu cpu;
  Guest guest;
};

class Shortcuts : public testing::TestWithParam<Setting> {
 protected:
  unsigned below(unsigned limit) { return random_() % limit; }
  bool one_in(unsigned times) { return below(times) == 0; }

  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

  // The machines share the clock.
  void on_both(const std::function<void(Machine&)>& act) {
    const uint64_t began = Pmu::now;
    act(quick_);
    Pmu::now = began;
    act(general_);
  }

  // Returns true if an interrupt or a timer may have been left waiting.
  bool live_a_little() {
    if (one_in(4)) {
      start_a_counter();
    }
    if (GetParam().direct) {
      const auto reg = one_of({VPMU_ARM_PMSELR, VPMU_ARM_PMUSERENR, VPMU_ARM_PMCNTENSET});
      const unsigned value = below(reg == VPMU_ARM_PMSELR ? 6 : 16);
      on_both([&](Machine& each) { each.cpu.pmu().write(reg, value); });
    }
    const bool masked = one_in(3);
    const Level level = one_of({Level::kKernel, Level::kUser});
    const unsigned ticks = one_in(20) ? below(2'000'000) : below(20);
    on_both([&](Machine& each) {
      each.cpu.masked = masked;
      each.cpu.pmu().barrier();
      each.cpu.run(level, ticks);
    });
    return masked;
  }

  // As both kinds of PMU allow, and about to overflow.
  void start_a_counter() {
    const unsigned counter = one_of({0U, 1U, 2U, 3U, kCycleCounter});
    const uint64_t value = UINT64_MAX - below(40);
    on_both([&](Machine& each) {
      each.guest.write(kPmselr, counter);
      each.guest.write(kPmxevtyper, kInstructions);
      each.guest.write(counter == kCycleCounter ? kPmccntr : kPmxevcntr, value);
      each.guest.write(kPmcntenset, 1U << counter);
      each.guest.write(kPmintenset, 1U << counter);
      each.guest.write(kPmcr, each.guest.read(kPmcr) | kE);
    });
  }

  Trap some_access_to(const arm::Row& row) {
    const bool lacks_aarch64 = row.aarch64 == arm::kNotEncoded || GetParam().part.version == kV2;
    const bool aarch32 = lacks_aarch64 || (row.aarch32 != arm::kNotEncoded && one_in(3));
    const bool numbered = row.counter == arm::Counter::kNumbered;
    const unsigned number = one_in(4) ? one_of({below(32), kCycleCounter}) : below(kCounters);
    Trap trap = Machine::read_of(row, aarch32, numbered ? number : 0);
    on_both([&](Machine& each) { (void)each.through_general_path(trap); });

    const uint64_t filter = one_in(2) ? below(256) << 24 : 0;
    const uint64_t event = one_of({kInstructions, kCycles, kCacheRefills, kChain, 0U});
    trap.value = one_of<uint64_t>({trap.value ^ 1, trap.value ^ (uint64_t{1} << below(8)),
                                   filter | event, below(8), ~uint64_t{below(8)}, random_()});
    trap.syndrome ^= one_in(3) ? 0 : 1;
    trap.syndrome ^= one_in(8) ? 1U << below(22) : 0;  // A near miss,
    trap.syndrome |= one_in(8) ? below(32) << 5 : 0;   // or another operand.
    trap.user = one_in(5);
    return trap;
  }

  void expect_alike(bool waited) {
    if (waited) {
      on_both([](Machine& each) { each.serve_what_waited(); });
    }
    // This comes first, since the guest's reads could mend it.
    EXPECT_EQ(quick_.hardware(), general_.hardware());
    EXPECT_EQ(quick_.seen(), general_.seen());
  }

  Machine quick_{GetParam()};
  Machine general_{GetParam()};
  std::mt19937_64 random_{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp): a failure must repeat.
};

INSTANTIATE_TEST_SUITE_P(
    Each, Shortcuts,
    testing::Values(Setting{"trapped"}, Setting{"PMUv3", {}}, Setting{"PMUv2", {.version = kV2}},
                    Setting{.name = "rotating", .physical = 2},
                    Setting{.name = "rate-limited", .max_irq_rate = 100},
                    Setting{"a part", {.version = kV3p5, .foreign = kCycleBit | 2}},
                    Setting{.name = "direct", .direct = true}));

TEST_P(Shortcuts, EveryAccessIsAsOnTheGeneralPath) {
  std::set<unsigned> served;
  for (unsigned step = 0; step < kSteps && !HasFailure(); ++step) {
    const arm::Row& row = arm::kRows[step % arm::kRowCount];
    Trap quick = some_access_to(row);
    Trap general = quick;
    SCOPED_TRACE(testing::Message() << row.name << " at step " << step << std::hex << ": syndrome "
                                    << quick.syndrome << ", operand " << quick.value);
    const bool waited = live_a_little();
    const unsigned compared = waited ? VPMU_ARM_NOT_DONE : ~0U;
    const unsigned result = quick_.through_entries(quick, one_in(2));
    EXPECT_EQ(result & compared, general_.through_general_path(general) & compared);
    EXPECT_EQ(quick.value, general.value);
    expect_alike(waited);
    if ((result & VPMU_ARM_NOT_DONE) == 0) {
      served.insert(step % arm::kRowCount);
    }
  }
  if (GetParam().part.version == kV3p5 && !HasFailure()) {
    EXPECT_EQ(served.size(), arm::kRowCount) << "a row was never carried out";
  }
}

TEST_P(Shortcuts, TheOverflowEntryIsAsTheInterrupt) {
  unsigned taken = 0;
  for (unsigned step = 0; step < kSteps / 10 && !HasFailure(); ++step) {
    live_a_little();
    quick_.cpu.enter();
    const bool raised = quick_.cpu.pmu().interrupting();
    const unsigned work = quick_.tell_port(vpmu_arm_overflow(quick_.guest.state()));
    EXPECT_FALSE(quick_.cpu.pmu().interrupting());
    if (raised) {
      ++taken;
      EXPECT_EQ(work, general_.tell_port(
                          vpmu_cpu_interrupt(general_.cpu.enter(), general_.guest.state())));
    } else if (!GetParam().direct) {  // There a flag can rise without its interrupt.
      EXPECT_EQ(work, VPMU_ARM_NOT_PMU);
    }
    expect_alike(/*waited=*/false);
    on_both([](Machine& each) { each.guest.write(kPmovsclr, UINT32_MAX); });
  }
  EXPECT_GT(taken, 0);
}

// Counters go straight back on the slots that they had, unless their events have been set again.
TEST_P(Shortcuts, AWorldSwitchIsAsOneThatAssignsSlotsAfresh) {
  for (unsigned step = 0; step < kSteps / 10 && !HasFailure(); ++step) {
    const Trap trap = some_access_to(arm::kRows[step % arm::kRowCount]);
    live_a_little();
    on_both([&](Machine& each) {
      Trap own = trap;
      each.through_entries(own, false);
      each.cpu.switch_to(nullptr);
      if (&each == &general_) {
        vpmu_arm_vcpu_set_events(each.guest.state(), &each.open);
      }
      Guest neighbour(each.cpu, kCounters);
      neighbour.write(kPmxevtyper, kCacheRefills);
      neighbour.write(kPmcntenset, UINT32_MAX);
      each.cpu.switch_to(&each.guest);
      each.cpu.pmu().barrier();
      each.cpu.run(Level::kUser, 5);
    });
    EXPECT_EQ(quick_.seen(), general_.seen());
  }
}

}  // namespace
}  // namespace fake::shortcuts
