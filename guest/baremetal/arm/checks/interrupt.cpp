// SPDX-License-Identifier: MIT
// The overflow interrupt is a level: high while PMCR.E is set and a flag has its enable bit.
#include "check.h"
#include "listener.h"
#include "platform/gic.h"
#include "pmu.h"

namespace guest::interrupt_checks {
namespace {

using listener::raise_line;
using listener::taken;

// One of the three conditions for a high line.
struct Condition {
  Reg set;
  Reg clear;
  uint64_t bit;

  void fulfil() const { write(set, bit); }
  void revoke() const { write(clear, clear == kPmcr ? 0 : bit); }
};

constexpr Condition kFlag{kPmovsset, kPmovsclr, kCycleBit};
constexpr Condition kEnableBit{kPmintenset, kPmintenclr, kCycleBit};
constexpr Condition kControl{kPmcr, kPmcr, pmcr::kEnable};

template <Condition Last>
void raised_by() {
  for (const Condition& condition : {kFlag, kEnableBit, kControl}) {
    if (condition.set != Last.set) {
      condition.fulfil();
    }
  }
  expect(taken(), 0);
  Last.fulfil();
  expect(taken(), 1);
}

template <Condition Revoked>
void withdrawn_by() {
  raise_line();
  arch::spin(0, 0);
  Revoked.revoke();
  expect(taken(), 0);
  Revoked.fulfil();
  expect(taken(), 1);
}

void needs_the_same_counter() {
  write(kPmcr, pmcr::kEnable);
  for (unsigned n = 0; n < pmu::counters(); ++n) {
    const uint64_t bit = uint64_t{1} << n;
    write(kPmintenclr, bit);
    write(kPmintenset, ~bit);
    write(kPmovsset, bit);
    expect(taken(), n);
    write(kPmintenset, bit);
    expect(taken(), n + 1);
  }
}

void retaken_until_cleared() {
  listener::start(5);
  raise_line();
  expect(taken(), 6);
}

void retaken_for_each_flag() {
  raise_line();
  write(kPmintenset, pmu::all_counters());
  write(kPmovsset, pmu::all_counters());
  expect(taken(), pmu::counters() + 1);
}

void pulses_do_not_queue() {
  for (unsigned i = 0; i < 3; ++i) {
    kFlag.revoke();
    raise_line();
  }
  expect(taken(), 1);
}

volatile unsigned handler_calls;

// The line falls and rises again while the interrupt is active.
template <Condition Toggled>
void toggled_in_handler() {
  handler_calls = 0;
  gic::set_pmu_handler([] {
    handler_calls = handler_calls + 1;
    Toggled.revoke();
    if (handler_calls < 3) {
      Toggled.fulfil();
    } else if (handler_calls > 3) {
      gic::disable_pmu_interrupt();
    }
  });
  raise_line();
  taken();
  expect(handler_calls, 3);
}

void raised_while_disabled() {
  gic::disable_pmu_interrupt();
  raise_line();
  expect(taken(), 0);
  gic::enable_pmu_interrupt();
  expect(taken(), 1);
}

void disabled_while_pending() {
  raise_line();
  gic::disable_pmu_interrupt();
  expect(taken(), 0);
  gic::enable_pmu_interrupt();
  expect(taken(), 1);
}

void disabled_in_handler() {
  gic::set_pmu_handler(gic::disable_pmu_interrupt);
  raise_line();
  taken();
  listener::start();
  expect(taken(), 1);
}

void withdrawn_while_disabled() {
  gic::disable_pmu_interrupt();
  raise_line();
  kFlag.revoke();
  gic::enable_pmu_interrupt();
  expect(taken(), 0);
}

void raised_while_pended_by_software() {
  listener::start(2);
  gic::set_pending(gic::pmu_interrupt());
  raise_line();
  expect(taken(), 3);
  gic::set_pending(gic::pmu_interrupt());
  expect(taken(), 4);
}

void wakes_from_wfi() {
  const uint64_t timeout = arch::ticks_per_second() / 100;
  raise_line();
  expect(arch::sleep(timeout), false);
  expect(taken(), 1);
  expect(arch::sleep(timeout), true);
  expect(taken(), 1);
}

void software_overflow() {
  pmu::program(0, event::kSoftwareIncrement, UINT32_MAX - 1);
  write(kPmintenset, 1);
  write(kPmcr, pmcr::kEnable);
  for (const unsigned total : {0, 1, 1}) {
    write(kPmswinc, 1);
    expect(taken(), total);
  }
}

void event_overflow() {
  write(kPmcr, pmcr::kEnable);
  for (unsigned n = 0; n < pmu::counters(); ++n) {
    write(kPmintenset, uint64_t{1} << n);
    pmu::program(n, event::kInstructions, UINT32_MAX - 5000);
    arch::spin(0, 0);
    expect(taken(), n + 1);
  }
}

void cycle_overflow() {
  const struct {
    uint64_t mode;
    uint64_t end;
    unsigned interrupts;
  } cases[] = {{0, UINT32_MAX, 1},
               {pmcr::kLongCycles, UINT32_MAX, !pmu::has(version::kV3)},
               {pmcr::kLongCycles, UINT64_MAX, !pmu::has(version::kV3) || arch::kIs64Bit}};
  write(kPmintenset, kCycleBit);
  write(kPmcntenset, kCycleBit);
  for (const auto& [mode, end, interrupts] : cases) {
    listener::start();
    write(kPmcr, pmcr::kEnable | mode);
    write(kPmccntr, end - 50'000);
    expect(taken(), interrupts);
  }
}

void overflow_before_enable() {
  write(kPmcntenset, kCycleBit);
  write(kPmccntr, UINT32_MAX - 5000);
  write(kPmcr, pmcr::kEnable);
  expect(taken(), 0);
  kEnableBit.fulfil();
  expect(taken(), 1);
}

// A real overflow, whose flag is cleared before the interrupt is taken.
void overflow_withdrawn() {
  write(kPmcntenset, kCycleBit);
  write(kPmccntr, UINT32_MAX - 5000);
  kEnableBit.fulfil();
  kControl.fulfil();
  arch::spin(0, 0);
  expect(read(kPmovsset), kCycleBit);
  kFlag.revoke();
  expect(taken(), 0);
}

constexpr Check kChecks[] = {
    {"raised_by_flag", raised_by<kFlag>},
    {"raised_by_enable_bit", raised_by<kEnableBit>},
    {"raised_by_control", raised_by<kControl>},
    {"withdrawn_by_flag", withdrawn_by<kFlag>},
    {"withdrawn_by_enable_bit", withdrawn_by<kEnableBit>},
    {"withdrawn_by_control", withdrawn_by<kControl>},
    {"needs_the_same_counter", needs_the_same_counter, 1},
    {"retaken_until_cleared", retaken_until_cleared},
    {"retaken_for_each_flag", retaken_for_each_flag},
    {"pulses_do_not_queue", pulses_do_not_queue},
    {"flag_toggled_in_handler", toggled_in_handler<kFlag>},
    {"control_toggled_in_handler", toggled_in_handler<kControl>},
    {"raised_while_disabled", raised_while_disabled},
    {"disabled_while_pending", disabled_while_pending},
    {"disabled_in_handler", disabled_in_handler},
    {"withdrawn_while_disabled", withdrawn_while_disabled},
    {"raised_while_pended_by_software", raised_while_pended_by_software},
    {"wakes_from_wfi", wakes_from_wfi},
    {"software_overflow", software_overflow, 1},
    {"event_overflow", event_overflow, 1},
    {"cycle_overflow", cycle_overflow},
    {"overflow_before_enable", overflow_before_enable},
    {"overflow_withdrawn", overflow_withdrawn},
};

}  // namespace

const Group kInterrupt{"interrupt", kChecks};

}  // namespace guest::interrupt_checks
