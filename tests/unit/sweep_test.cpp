// SPDX-License-Identifier: MIT
// An event lands at every step of every operation, on a counter that is one short of a carry.
#include <gtest/gtest.h>

#include <array>
#include <utility>

#include "fake_host.h"
#include "sweep.h"

namespace fake {
namespace {

constexpr uint64_t kBrink = 0x5'ffff'ffff;

// The guests count their user code, and the host all else. So an event has one slot to land on.
struct Late {
  Level level;
  unsigned event;
};

constexpr unsigned kBranches = 0x0c;
constexpr unsigned kSpareEvent = 0x21;
constexpr unsigned kHostModes = 1U << VPMU_MODE_KERNEL | 1U << VPMU_MODE_HYPERVISOR;

// The events of the guests' counters. Counter 1 is chained to 0, and 3 is not enabled.
constexpr std::array<std::pair<unsigned, unsigned>, 5> kSelections = {
    {{0, kCacheRefills}, {1, kChain}, {2, kBranches}, {3, kSpareEvent}, {kCycleCounter, kCycles}}};

enum class Mode { kTrapped, kRotating, kDirect };
enum class Role { kAlarm, kLongAlarm, kSampler, kUsage };

struct Setting {
  const char* name;
  uint8_t version = kV3p5;
  uint64_t control = 0;
  uint64_t value = kBrink;  // Of every counter.
  Mode mode = Mode::kTrapped;
  Role role = Role::kAlarm;
  uint32_t foreign = 0;
};

void PrintTo(const Setting& setting, std::ostream* out) { *out << setting.name; }

// A CPU with a guest on it and another waiting, each counter one event short of a carry. So are the
// host's.
struct Stage {
  explicit Stage(const Setting& setting)
      : cpu({.version = setting.version, .foreign = setting.foreign}), role(setting.role) {
    Pmu::now = 1;
    cpu.serve_host = [this](unsigned found, Level) { serve_host(found); };
    start_host();
    for (Guest* each : {&neighbour, &guest}) {
      start_guest(*each, setting);
    }
    cpu.masked = true;
  }

  void start_guest(Guest& each, const Setting& setting) {
    cpu.switch_to(&each);
    EXPECT_EQ(each.set_policy(policy_of(4, setting.mode == Mode::kRotating ? 1 : 4)), VPMU_OK);
    control = kE | setting.control;
    each.write(kPmcr, control);
    for (const auto& [counter, event] : kSelections) {
      each.write(pmevtyper(counter), kNotKernel | event);
      each.write(counter == kCycleCounter ? kPmccntr : pmevcntr(counter), setting.value);
    }
    each.write(kPmintenset, UINT32_MAX);
    each.write(kPmcntenset, kCycleBit | 7);
    if ((control & kD) != 0) {
      cpu.emit(Level::kUser, kCycles, 63);
    }
    cpu.switch_to(nullptr);
    EXPECT_EQ(vpmu_arm_vcpu_set_direct(each.state(), setting.mode == Mode::kDirect), VPMU_OK);
    cpu.switch_to(&each);
  }

  void start_host() {
    cpu.switch_to(nullptr);
    if (role == Role::kSampler) {
      const vpmu_sampling sampling{1000, 0, kCycles, kHostModes, false, 0};
      vpmu_sampler_start(cpu.enter(), &sampling, &ring, words.data(), words.size());
      vpmu_sampler_suspend(cpu.enter(), false);
      cpu.emit(Level::kKernel, kCycles, 999);
    } else if (role == Role::kUsage) {
      vpmu_usage_start(cpu.enter());
      cpu.run(Level::kKernel, UINT32_MAX);
    } else {
      vpmu_alarm_start(cpu.enter(), kCycles, kHostModes, role == Role::kAlarm ? 1 : kBrink + 2);
    }
  }

  void serve_host(unsigned found) {
    if ((found & VPMU_INTERRUPT_SAMPLE) != 0) {
      const uint64_t pc = 0;
      vpmu_sample sample{};
      sample.addresses = &pc;
      sample.frames[VPMU_MODE_KERNEL] = 1;
      vpmu_sampler_record(cpu.enter(), &sample);
    }
    if ((found & VPMU_INTERRUPT_ALARM) != 0) {
      ++alarms;
      stop_host();
    }
  }

  void stop_host() {
    if (std::exchange(host_stopped, true)) {
      return;
    }
    if (role == Role::kSampler) {
      vpmu_sampler_stop(cpu.enter());
    } else if (role == Role::kUsage) {
      vpmu_usage_stop(cpu.enter(), &usage);
    } else {
      alarm_whole = vpmu_alarm_stop(cpu.enter(), &alarm_count);
    }
  }

  uint64_t cp15(Register reg, bool read, uint64_t value = 0) {
    guest.do_work(vpmu_arm_cp15_32(guest.state(), reg.cp15(read), false, &value));
    return value;
  }

  void observe_guest(Guest& each, std::vector<uint64_t>& seen) {
    cpu.switch_to(&each);
    seen.insert(seen.end(), {each.read(kPmovsset), each.line(), each.rises()});
    for (const auto& [counter, event] : kSelections) {
      seen.push_back(each.read(counter == kCycleCounter ? kPmccntr : pmevcntr(counter)));
    }
  }

  // First it runs on for two carries, to show any slot that was left stopped or can't overflow.
  std::vector<uint64_t> observe() {
    cpu.masked = false;
    cpu.emit(Level::kUser, kCycles, 0);
    std::vector<uint64_t> seen = {result, guest.line(), guest.deadline() != 0, alarms, ring.head};
    if (cpu.guest() != nullptr) {
      seen.push_back(guest.read(kPmovsset));
    }
    for (const auto& [counter, event] : kSelections) {
      cpu.emit(Level::kUser, event, (uint64_t{2} << 32) + 63);
    }
    observe_guest(neighbour, seen);
    observe_guest(guest, seen);
    cpu.switch_to(nullptr);
    cpu.emit(Level::kKernel, kCycles, 1999);
    stop_host();
    seen.insert(seen.end(),
                {alarm_whole, alarm_count, usage.cycles, usage.instructions, ring.head});
    seen.insert(seen.end(), words.begin(), words.begin() + static_cast<ptrdiff_t>(ring.head));
    return seen;
  }

  Cpu cpu;
  Guest neighbour{cpu, 4};
  Guest guest{cpu, 4};
  uint64_t control = 0;  // The guests' PMCR.
  uint64_t result = 0;   // What the operation read.

  Role role;
  bool host_stopped = false;
  unsigned alarms = 0;
  bool alarm_whole = false;
  uint64_t alarm_count = 0;
  vpmu_usage usage{};
  vpmu_ring ring{};
  std::array<uint64_t, 256> words{};
};

struct Operation {
  const char* name;
  uint32_t halts;  // The guest's counters that it may stop for a moment, in trapped mode.
  void (*perform)(Stage&);
  void (*prepare)(Stage&) = [](Stage&) {};
};

constexpr uint32_t kAll = UINT32_MAX;

void unload(Stage& s) { s.cpu.switch_to(nullptr); }

constexpr Operation kOperations[] = {
    {"read", 0, [](Stage& s) { s.result = s.guest.read(pmevcntr(0)); }},
    {"read selected", 0, [](Stage& s) { s.result = s.guest.read(kPmxevcntr); }},
    {"read chain", 0, [](Stage& s) { s.result = s.guest.read(pmevcntr(1)); }},
    {"read cycles", 0, [](Stage& s) { s.result = s.guest.read(kPmccntr); }},
    {"read in AArch32", 0, [](Stage& s) { s.result = s.cp15(kPmxevcntr, true); }},
    {"read flags", 0, [](Stage& s) { s.result = s.guest.read(kPmovsclr); }},
    {"write", 1, [](Stage& s) { s.guest.write(pmevcntr(0), 0x100); }},
    {"write a brink", 1, [](Stage& s) { s.guest.write(pmevcntr(0), 0x7'ffff'ffff); }},
    {"write chain", 0, [](Stage& s) { s.guest.write(pmevcntr(1), 0x100); }},
    {"write cycles", kCycleBit, [](Stage& s) { s.guest.write(kPmccntr, 0x100); }},
    {"write in AArch32", 1, [](Stage& s) { s.cp15(kPmxevcntr, false, 0x100); }},
    {"write cycles in AArch32", kCycleBit, [](Stage& s) { s.cp15(kPmccntr, false, UINT32_MAX); }},
    {"select", 0, [](Stage& s) { s.guest.write(pmevtyper(0), kNotKernel | kSpareEvent); }},
    {"select software", 1, [](Stage& s) { s.guest.write(pmevtyper(0), kSoftwareIncrement); }},
    {"unchain", 0, [](Stage& s) { s.guest.write(pmevtyper(1), kNotKernel | kSpareEvent); }},
    {"chain", 0, [](Stage& s) { s.guest.write(pmevtyper(1), kChain); },
     [](Stage& s) { s.guest.write(pmevtyper(1), kNotKernel | kSpareEvent); }},
    {"disable", 1, [](Stage& s) { s.guest.write(kPmcntenclr, 1); }},
    {"disable all", kAll, [](Stage& s) { s.guest.write(kPmcntenclr, kAll); }},
    {"enable all", 0, [](Stage& s) { s.guest.write(kPmcntenset, kAll); },
     [](Stage& s) { s.guest.write(kPmcntenclr, kCycleBit | 3); }},
    {"stop", 0, [](Stage& s) { s.guest.write(kPmcr, s.control & ~kE); }},
    {"start", 0, [](Stage& s) { s.guest.write(kPmcr, s.control); },
     [](Stage& s) { s.guest.write(kPmcr, s.control & ~kE); }},
    {"zero events", ~kCycleBit, [](Stage& s) { s.guest.write(kPmcr, s.control | kP); }},
    {"zero cycles", kCycleBit, [](Stage& s) { s.guest.write(kPmcr, s.control | kC); }},
    {"change widths", kAll, [](Stage& s) { s.guest.write(kPmcr, s.control ^ kLP ^ kLC); }},
    {"reset", kAll, [](Stage& s) { s.guest.write(kPmcr, kP | kC | kLP | kLC); }},
    {"clear flags", 0, [](Stage& s) { s.guest.write(kPmovsclr, kAll); }},
    {"set a flag", 0, [](Stage& s) { s.guest.write(kPmovsset, 4); }},
    {"enable interrupts", 0, [](Stage& s) { s.guest.write(kPmintenset, kAll); },
     [](Stage& s) { s.guest.write(kPmintenclr, kAll); }},
    {"increment", 0, [](Stage& s) { s.guest.write(kPmswinc, 8); }},
    {"interrupt", 0, [](Stage& s) { s.cpu.interrupt(); }},
    {"early interrupt", 0, [](Stage& s) { s.guest.do_work(vpmu_arm_overflow(s.guest.state())); }},
    {"turn", 0, [](Stage& s) { s.guest.do_work(vpmu_vcpu_timer(s.guest.state())); },
     [](Stage&) { Pmu::now += kClockHz / 1000; }},
    {"unload", kAll, unload},
    {"unload to wait", kAll, [](Stage& s) { s.cpu.switch_to(nullptr, /*idle=*/true); }},
    {"load", 0, [](Stage& s) { s.cpu.switch_to(&s.guest); }, unload},
    {"the host's timer", 0, [](Stage& s) { s.serve_host(vpmu_cpu_timer(s.cpu.enter())); }},
    {"the host stops", 0, [](Stage& s) { s.stop_host(); }},
};

struct Case {
  Late late;
  std::optional<Late> earlier;  // Its overflow is waiting when the operation begins.
  bool late_flags;
};

void run(const Setting& setting, const Operation& operation, const Case& which, Trial& trial) {
  Stage stage(setting);
  Pmu& pmu = stage.cpu.pmu();
  operation.prepare(stage);
  pmu.barrier();  // As at each exception, and each return from one.
  if (which.earlier) {
    pmu.count(which.earlier->level, 1, which.earlier->event);
  }
  const auto step = [&] {
    trial.step([&] {
      const uint32_t slots = pmu.listening(which.late.level, which.late.event);
      pmu.land(slots, 1, which.late_flags);
      return slots != 0;
    });
  };
  step();
  pmu.barrier();
  pmu.before_access = step;
  operation.perform(stage);
  pmu.barrier();
  pmu.before_access = [] {};
  step();
  pmu.barrier();
  trial.outcome = stage.observe();
}

using GuestsTick = testing::TestWithParam<Setting>;

TEST_P(GuestsTick, CountsBeforeOrAfterAnyOperation) {
  constexpr Late kFirst{Level::kUser, kCacheRefills};
  constexpr Late kThird{Level::kUser, kBranches};
  constexpr Late kCycle{Level::kUser, kCycles};
  const std::pair<unsigned, Case> cases[] = {{0, {kFirst, {}, false}},
                                             {0, {kFirst, {}, true}},
                                             {0, {kFirst, kFirst, false}},
                                             {0, {kFirst, kCycle, true}},
                                             {2, {kThird, kFirst, false}},
                                             {kCycleCounter, {kCycle, {}, false}},
                                             {kCycleCounter, {kCycle, {}, true}},
                                             {kCycleCounter, {kCycle, kCycle, false}}};
  for (const Operation& operation : kOperations) {
    for (const auto& entry : cases) {
      const unsigned counter = entry.first;
      const Case& which = entry.second;
      // The cycle counter's slot is rewritten after an overflow.
      const bool may_halt = GetParam().mode != Mode::kTrapped ||
                            (operation.halts >> counter & 1) != 0 ||
                            (counter == kCycleCounter && which.earlier);
      EXPECT_TRUE(sweep([&](Trial& trial) { run(GetParam(), operation, which, trial); }, may_halt))
          << operation.name << ", case " << &entry - cases;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(
    Modes, GuestsTick,
    testing::Values(Setting{"Narrow", kV3, 0, UINT32_MAX}, Setting{"Wide"},
                    Setting{"Long", kV3p5, kLP | kLC, UINT64_MAX}, Setting{"Divided", kV3p5, kD},
                    Setting{"Rotating", kV3p5, 0, kBrink, Mode::kRotating},
                    Setting{.name = "WithoutTheCycleCounter", .foreign = kCycleBit | 2},
                    Setting{"Direct", kV3p5, 0, kBrink, Mode::kDirect},
                    Setting{"DirectLong", kV3p5, kLP | kLC, UINT64_MAX, Mode::kDirect}),
    testing::PrintToStringParamName());

using HostsTick = testing::TestWithParam<Setting>;

TEST_P(HostsTick, CountsBeforeOrAfterAnyOperation) {
  constexpr Late kCycle{Level::kKernel, kCycles};
  const Case cases[] = {{kCycle, {}, false}, {kCycle, {}, true}, {kCycle, kCycle, false}};
  for (const Operation& operation : kOperations) {
    for (const Case& which : cases) {
      EXPECT_TRUE(sweep([&](Trial& trial) { run(GetParam(), operation, which, trial); }, true))
          << operation.name << ", case " << &which - cases;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Roles, HostsTick,
                         testing::Values(Setting{.name = "Alarm"},
                                         Setting{.name = "LongAlarm", .role = Role::kLongAlarm},
                                         Setting{.name = "Sampler", .role = Role::kSampler},
                                         Setting{.name = "Usage", .role = Role::kUsage},
                                         Setting{.name = "SamplerBesideDirect",
                                                 .mode = Mode::kDirect,
                                                 .role = Role::kSampler}),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace fake
