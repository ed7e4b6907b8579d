// SPDX-License-Identifier: MIT
// When counters count, and where they overflow. Exact counts assume one cycle an instruction.
#include "check.h"
#include "listener.h"
#include "pmu.h"

namespace guest::counting_checks {
namespace {

constexpr Reg kCounter = pmevcntr(0);
constexpr uint64_t kWrap = uint64_t{1} << 32;

void increment(unsigned times) {
  for (unsigned i = 0; i < times; ++i) {
    write(kPmswinc, 1);
  }
}

void software_selects_counters() {
  write(kPmcr, pmcr::kEnable);
  for (unsigned n = 0; n < pmu::counters(); ++n) {
    pmu::program(n, event::kSoftwareIncrement);
  }
  for (unsigned n = 0; n < pmu::counters(); ++n) {
    write(kPmswinc, UINT64_MAX << n);
  }
  for (unsigned n = 0; n < pmu::counters(); ++n) {
    expect(read(pmevcntr(n)), n + 1);
  }
  expect(read(kPmccntr), 0);
}

void software_gates() {
  pmu::program(0, event::kSoftwareIncrement);
  increment(100);
  write(kPmcr, pmcr::kEnable);
  increment(100);
  expect(read(kCounter), 100);
  write(kPmcntenclr, 1);
  increment(100);
  expect(read(kCounter), 100);
  pmu::program(0, event::kChain);
  increment(100);
  expect(read(kCounter), 0);
}

void software_filters() {
  write(kPmcr, pmcr::kEnable);
  write(kPmuserenr, pmu::granting(userenr::kSoftwareIncrement));
  for (const Level level : {Level::kKernel, Level::kUser, Level::kUser32}) {
    for (unsigned i = 0; i < filter::kCombinations; ++i) {
      const uint64_t filter = filter::combination(i);
      set_case(filter | static_cast<unsigned>(level));
      pmu::program(0, filter | event::kSoftwareIncrement);
      expect(pmu::try_write(level, kPmswinc, 1), arch::Result::kDone);
      expect(read(kCounter), pmu::counts_at(level, filter));
    }
  }
}

// A counter's width and its point of overflow are separate things. `advance` adds to the counter
// and returns how much. Interrupts are off, so nothing prompts a hypervisor to look.
void expect_overflows(Reg counter, uint64_t bit, uint64_t long_mode, uint64_t (*advance)()) {
  const uint64_t bits = counter == kPmccntr ? pmu::kCycleBits : pmu::counter_bits();
  const bool has_long_mode = pmu::has(counter == kPmccntr ? version::kV3 : version::kV3p5);
  for (const bool is_long : {false, true}) {
    for (const uint64_t start : {kWrap / 2 - 1, kWrap - 1, 5 * kWrap - 1, UINT64_MAX}) {
      set_case(start - uint64_t{is_long});
      write(kPmcr, is_long ? long_mode : 0);
      write(counter, start);
      write(kPmovsclr, bit);
      const uint64_t added = advance();
      const bool overflows = is_long && has_long_mode ? (start & bits) == UINT64_MAX
                                                      : (start & UINT32_MAX) == UINT32_MAX;
      expect(read(kPmovsset), overflows ? bit : 0);
      expect(read(counter), (start + added) & bits);
    }
  }
  expect(listener::taken(), 0);
}

void software_overflow() {
  pmu::program(0, event::kSoftwareIncrement);
  expect_overflows(kCounter, 1, pmcr::kLongEvents, [] {
    write(kPmcr, read(kPmcr) | pmcr::kEnable);
    increment(1);
    return uint64_t{1};
  });
}

void event_overflow() {
  pmu::program(0, event::kInstructions);
  expect_overflows(kCounter, 1, pmcr::kLongEvents, [] { return pmu::run_briefly(); });
}

void cycle_overflow() {
  write(kPmcntenset, kCycleBit);
  expect_overflows(kPmccntr, kCycleBit, pmcr::kLongCycles, [] { return pmu::run_briefly(); });
}

void overflow_while_running() {
  pmu::program(0, event::kInstructions, UINT32_MAX - 5000);
  write(kPmcr, pmcr::kEnable);
  expect(read(kPmovsset), 0);
  arch::spin(0, 0);
  expect(read(kPmovsset), 1);
  write(kPmovsclr, 1);
  expect(read(kPmovsset), 0);

  // Neither a new value nor an unread flag's clearing may bring back or lose an overflow.
  for (const bool clear : {false, true}) {
    write(kCounter, UINT32_MAX - 5000);
    arch::spin(0, 0);
    write(clear ? kPmovsclr : kCounter, 1);
    expect(read(kPmovsset), clear ? 0 : 1);
  }
}

void hardware_gates() {
  pmu::count_on_all(0);
  arch::spin(0, 0);
  uint64_t total = 0;
  for (const uint64_t disabled : {uint64_t{0}, pmu::all_counters(), uint64_t{0}}) {
    write(kPmcntenset, pmu::all_counters());
    write(kPmcntenclr, disabled);
    const uint64_t length = pmu::run_briefly();
    total += disabled == 0 ? length : 0;
    expect(read(kPmccntr), total);
    for (unsigned n = 0; n < pmu::counters(); ++n) {
      expect(read(pmevcntr(n)), total);
    }
  }
}

void counters_are_independent() {
  pmu::count_on_all(0);
  uint64_t length = 0;
  for (unsigned n = 0; n < pmu::counters(); ++n) {
    length = pmu::run_briefly();
    write(kPmcntenclr, uint64_t{1} << n);
  }
  for (unsigned n = 0; n < pmu::counters(); ++n) {
    expect(read(pmevcntr(n)), (n + 1) * length);
  }
}

// The accesses around the spin add a few instructions to it.
constexpr uint64_t kSlack = arch::kIs64Bit ? 200 : 300;

void change_of_event() {
  pmu::program(0, event::kSoftwareIncrement, 1000);
  write(kPmcr, pmcr::kEnable);
  increment(1);
  write(pmevtyper(0), event::kInstructions);
  uint64_t least = 1001 + arch::spin(0, 0).instructions;
  write(pmevtyper(0), event::kCycles);
  least += arch::spin(0, 0).instructions;
  write(pmevtyper(0), event::kSoftwareIncrement);
  const uint64_t counted = read(kCounter);
  expect_between(counted, least, least + kSlack);
  arch::spin(0, 0);
  increment(1);
  expect(read(kCounter), counted + 1);
}

void reset_while_running() {
  pmu::count_on_all(0);
  write(kPmcr, pmcr::kEnable);
  arch::spin(0, 0);
  write(kPmcr, pmcr::kEnable | pmcr::kResetEvents | pmcr::kResetCycles);
  const uint64_t length = arch::spin(0, 0).instructions;
  write(kPmcr, 0);
  expect_between(read(kPmccntr), length, length + kSlack);
  for (unsigned n = 0; n < pmu::counters(); ++n) {
    expect(read(pmevcntr(n)), read(kPmccntr));
  }
}

void unimplemented_event() {
  const uint64_t listed = pmu::common_events();
  for (uint64_t event = 0; event < 64; ++event) {
    if ((listed >> event & 1) == 0) {
      set_case(event);
      pmu::program(0, event);
      pmu::run_briefly();
      expect(read(kCounter), 0);
    }
  }
}

// PMCR.D slows only the cycle counter, and not if PMCR.LC is set.
void divider() {
  for (const uint64_t long_mode : {uint64_t{0}, pmcr::kLongCycles}) {
    write(kPmcr, pmcr::kDivide | long_mode);
    pmu::count_on_all(0);
    const uint64_t length = pmu::run_briefly();
    const uint64_t cycles = long_mode == 0 || !pmu::has(version::kV3) ? length / 64 : length;
    expect_between(read(kPmccntr), cycles - 1, cycles + 1);
    for (unsigned n = 0; n < pmu::counters(); ++n) {
      expect(read(pmevcntr(n)), length);
    }
  }
}

// With EL3, NSK inverts P. Without it, NSK does not exist.
void non_secure_kernel_filter() {
  const bool el3 = pmu::features().el3;
  const struct {
    uint64_t type;
    bool counts;
  } cases[] = {{0x8000'0008, false}, {0xa000'0008, el3}, {0x2000'0008, !el3}};
  for (const auto& [type, counts] : cases) {
    set_case(type);
    pmu::program(0, type);
    const uint64_t length = pmu::run_briefly();
    expect(read(kCounter), counts ? length : 0);
  }
}

// An access is one instruction, however many the hypervisor spends on it.
void expect_accesses_count_once(Reg counter) {
  pmu::count_on_all(filter::kHypervisor);
  write(kPmuserenr, userenr::kAll);
  write(kPmcr, pmcr::kEnable);
  for (const Level level : {Level::kKernel, Level::kUser}) {
    const auto expect_once = [=](Reg reg, bool is_read, uint64_t value) {
      set_case(reg.code() << 8 | unsigned{is_read} << 4 | static_cast<unsigned>(level));
      expect(arch::count_around(level, counter, {arch::op1_of(level, reg), reg, is_read}, value),
             arch::kBracketLength);
    };
    for (const Reg reg : {counter, kPmcr, kPmovsclr}) {
      expect_once(reg, true, 0);
    }
    for (const Reg reg : {kPmselr, kPmswinc, kPmovsclr, kPmcntenclr}) {
      expect_once(reg, false, 0);
    }
    expect_once(kPmcr, false, pmcr::kEnable);
    expect_once(kPmcntenset, false, pmu::all_counters());
    if (pmu::has(version::kV3)) {
      expect_once(kPmccfiltr, false, filter::kHypervisor);
    }
  }
}

constexpr Check kChecks[] = {
    {"software_selects_counters", software_selects_counters},
    {"software_gates", software_gates, 1},
    {"software_filters", software_filters, 1},
    {"software_overflow", software_overflow, 1},
    {"event_overflow", event_overflow, 1},
    {"cycle_overflow", cycle_overflow},
    {"overflow_while_running", overflow_while_running, 1},
    {"hardware_gates", hardware_gates},
    {"counters_are_independent", counters_are_independent, 1},
    {"change_of_event", change_of_event, 1},
    {"reset_while_running", reset_while_running},
    {"unimplemented_event", unimplemented_event, 1},
    {"divider", divider},
    {"non_secure_kernel_filter", non_secure_kernel_filter, 1},
    {"access_is_one_instruction",
     [] { expect_accesses_count_once(pmu::has(version::kV3) ? kCounter : kPmxevcntr); }, 1},
    {"access_is_one_cycle", [] { expect_accesses_count_once(kPmccntr); }},
};

}  // namespace

const Group kCounting{"counting", kChecks};

}  // namespace guest::counting_checks
