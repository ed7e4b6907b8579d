// SPDX-License-Identifier: MIT
// MDCR_EL2's hold on the PMU. The guest must have been started at EL2, which leaves el2.S there.
#include <algorithm>
#include <utility>

#include "a32.h"
#include "check.h"
#include "frame.h"
#include "listener.h"
#include "pmu.h"

extern "C" unsigned take_el2_trap_class();

namespace guest::el2_checks {
namespace {

constexpr uint64_t kNever = 0x15;  // An event that no instruction causes.

constexpr uint32_t kTrapControl = 1 << 5;     // TPMCR
constexpr uint32_t kTrapAll = 1 << 6;         // TPM
constexpr uint32_t kEnableReserved = 1 << 7;  // HPME

constexpr unsigned kClassMcr = 0x03;
constexpr unsigned kClassMcrr = 0x04;
constexpr unsigned kClassMsr = 0x18;

constexpr Level kLevels[] = {Level::kKernel, Level::kUser, Level::kUser32};

// EL2 writes MDCR_EL2, and then stays for twice `rounds` instructions.
void set_mdcr(uint32_t value, unsigned rounds = 0) {
  arch::firmware_call(arch::Conduit::kHvc, value, rounds, 0, 0);
  take_el2_trap_class();
}

void give_all_back() { set_mdcr(pmu::counters()); }

void hides_reserved_bits() {
  for (unsigned own = 1; own < pmu::counters(); ++own) {
    const uint64_t visible = kCycleBit | ((1U << own) - 1);
    const uint64_t reserved = pmu::all_counters() & ~visible;
    for (const auto& [set, clear] : {std::pair{kPmcntenset, kPmcntenclr},
                                     {kPmintenset, kPmintenclr},
                                     {kPmovsset, kPmovsclr}}) {
      set_case(own << 12 | set.code());
      write(set, UINT32_MAX);
      set_mdcr(own);
      expect(read(kPmcr) >> pmcr::kCountShift & 0x1f, own);
      expect(read(set), visible);
      expect(read(clear), visible);
      write(clear, UINT32_MAX);
      give_all_back();
      expect(read(set), reserved);
      write(clear, UINT32_MAX);
      set_mdcr(own);
      write(set, UINT32_MAX);
      give_all_back();
      expect(read(set), visible);
    }
  }
}

void keeps_reserved_counts() {
  pmu::program(0, event::kSoftwareIncrement, 7);
  pmu::program(1, event::kSoftwareIncrement, 7);
  set_mdcr(1 | kEnableReserved);
  write(kPmcr, pmcr::kEnable | pmcr::kResetEvents);
  write(kPmswinc, 3);
  write(kPmselr, 1);
  unsigned undefined = 0;
  unsigned trapped = 0;
  unsigned tried = 0;
  for (const Reg reg : {kPmxevcntr, kPmxevtyper, pmevcntr(1), pmevtyper(1)}) {
    if (!reg.is_numbered() || pmu::has(version::kV3)) {
      ++tried;
      const auto [result, value] = pmu::try_read(Level::kKernel, reg);
      expect(result == arch::Result::kDone ? value : 0, 0);
      undefined += pmu::try_write(Level::kKernel, reg, 0x11).result == arch::Result::kUndefined;
      trapped += take_el2_trap_class() != 0;
    }
  }
  give_all_back();
  expect(read(pmevcntr(0)), 1);
  expect(read(pmevcntr(1)), 7);
  expect(read(pmevtyper(1)), event::kSoftwareIncrement);
  report("reserved_undefined", undefined);
  report("reserved_trapped", trapped);
  report("reserved_ignored", tried - undefined - trapped);
}

// PMCR.E and HPME each start their own counters, and let their own flags interrupt.
void enables_each_part() {
  for (const bool own : {false, true}) {
    for (const bool reserved : {false, true}) {
      set_case(own << 4 | reserved);
      pmu::reset();
      pmu::program(0, event::kInstructions);
      pmu::program(1, event::kInstructions);
      write(kPmintenset, 2);
      write(kPmovsset, 2);
      set_mdcr(1 | (reserved ? kEnableReserved : 0));
      write(kPmcr, own ? pmcr::kEnable : 0);
      listener::start();
      expect(listener::taken() != 0, reserved);
      write(kPmcr, 0);
      give_all_back();
      expect(read(pmevcntr(0)) != 0, own);
      expect(read(pmevcntr(1)) != 0, reserved);
    }
  }
}

// An access that is allowed traps to EL2 if it is told to. One that is refused never does.
void traps() {
  for (const uint64_t permission : {uint64_t{0}, userenr::kAll, userenr::kBits & ~userenr::kAll}) {
    for (unsigned index = 0; index < Reg::kCount; ++index) {
      const Reg reg = Reg::at(index);
      for (const Level level : kLevels) {
        for (const bool is_read : {true, false}) {
          set_case(permission << 20 | reg.code() << 8 | static_cast<unsigned>(level) << 4 |
                   is_read);
          const arch::Access access{arch::op1_of(level, reg), reg, is_read};
          write(kPmuserenr, permission);
          const bool allowed = arch::probe(level, access).result == arch::Result::kDone;
          for (const uint32_t control : {kTrapAll, kTrapControl}) {
            write(kPmuserenr, permission);
            set_mdcr(pmu::counters() | control);
            arch::probe(level, access);
            const unsigned kind = arch::is_aarch32(level) ? kClassMcr : kClassMsr;
            expect(take_el2_trap_class(),
                   allowed && (control == kTrapAll || reg == kPmcr) ? kind : 0);
            give_all_back();
          }
        }
      }
    }
  }
}

void traps_register_pairs() {
  constexpr uint32_t kMrrc = 0xec510f09;  // Of PMCCNTR, with r0 and r1.
  constexpr uint32_t kMcrr = 0xec410f09;
  for (const uint64_t permission : {uint64_t{0}, userenr::kReadCycles, userenr::kAll}) {
    for (const uint32_t code : {kMrrc, kMcrr}) {
      const bool allowed = pmu::has(version::kV3) &&
                           (permission == userenr::kAll || (permission != 0 && code == kMrrc));
      write(kPmuserenr, permission);
      for (const uint32_t control : {0U, kTrapAll}) {
        arch::Frame frame = arch::frame_for(Level::kUser32, {code, arch::a32::kSupervisorCall});
        set_mdcr(pmu::counters() | control);
        arch::run_frame(&frame);
        expect(arch::completed(frame), allowed);
        expect(take_el2_trap_class(), allowed && control != 0 ? kClassMcrr : 0);
        give_all_back();
      }
    }
  }
}

// Counter 1 counts at EL2 anyway, and counter 2 is off.
void late_events() {
  pmu::program(0, kNever);
  pmu::program(1, kNever | filter::kHypervisor);
  write(pmevtyper(2), kNever);
  write(kPmcr, pmcr::kEnable);
  uint64_t most = 0;
  for (unsigned entry = 0; entry < 200; ++entry) {
    const uint64_t before = read(pmevcntr(0));
    set_mdcr(pmu::counters(), 20'000);
    most = std::max(most, read(pmevcntr(0)) - before);
  }
  expect(read(pmevcntr(1)), 0);
  expect(read(pmevcntr(2)), 0);
  report("late_events", read(pmevcntr(0)));
  report("most_late_events", most);
  if (most != 0) {
    expect(arch::late_events(), read(pmevcntr(0)));
  }
}

// EL2 returns at once, and leaves counter 1 running or stops it.
void late_events_in_a_hurry() {
  for (const bool stops : {false, true}) {
    give_all_back();
    pmu::program(1, kNever);
    for (unsigned entry = 0; entry < 200; ++entry) {
      set_mdcr(1 | kEnableReserved);
      set_mdcr(1 | (stops ? 0 : kEnableReserved));
    }
    give_all_back();
    report(stops ? "landed_if_stopped" : "landed_if_running", read(pmevcntr(1)));
  }
  only_measures();
}

constexpr Check kChecks[] = {
    {"hides_reserved_bits", hides_reserved_bits, 2},
    {"keeps_reserved_counts", keeps_reserved_counts, 2},
    {"enables_each_part", enables_each_part, 2},
    {"traps", traps},
    {"traps_register_pairs", traps_register_pairs},
    {"late_events", late_events, 3},
    {"late_events_in_a_hurry", late_events_in_a_hurry, 2},
};

}  // namespace

const Group kEl2{"el2", kChecks};

}  // namespace guest::el2_checks
