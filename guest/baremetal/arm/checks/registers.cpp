// SPDX-License-Identifier: MIT
// What each register holds. Reserved bits must read 0, though the architecture lets them be stored.
#include "check.h"
#include "platform/gic.h"
#include "pmu.h"

namespace guest::registers_checks {
namespace {

using arch::Result;

constexpr uint64_t kOnes = UINT64_MAX;

uint64_t read_back(Reg reg, uint64_t value) {
  write(reg, value);
  return read(reg);
}

// Each of `bits` can be set alone, and cleared.
void expect_writable(Reg reg, uint64_t bits) {
  for (uint64_t rest = bits; rest != 0; rest &= rest - 1) {
    const uint64_t bit = rest & -rest;
    set_case(bit);
    expect(read_back(reg, bit) & bits, bit);
  }
  expect(read_back(reg, 0) & bits, 0);
}

uint64_t long_cycles() { return pmu::has(version::kV3) ? pmcr::kLongCycles : 0; }

void control_bits() {
  const arch::Features& features = pmu::features();
  const bool can_prohibit = features.el3 || (features.el2 && pmu::has(version::kV3p1));
  expect_writable(kPmcr, pmcr::kEnable | (features.aarch32 ? pmcr::kDivide | long_cycles() : 0) |
                             (can_prohibit ? pmcr::kStopWhenProhibited : 0) |
                             (pmu::has(version::kV3p5) ? pmcr::kLongEvents : 0));
}

void control_identity() {
  const uint64_t identity = read(kPmcr) & pmcr::kIdentity;
  expect(read_back(kPmcr, kOnes) & pmcr::kIdentity, identity);
  expect(read_back(kPmcr, 0) & pmcr::kIdentity, identity);
}

void control_reserved() {
  const uint64_t defined = pmcr::kIdentity | pmcr::kEnable | pmcr::kDivide | long_cycles() |
                           pmcr::kStopWhenProhibited |
                           (pmu::has(version::kV3p5) ? pmcr::kLongEvents : 0);
  expect(read_back(kPmcr, kOnes) & ~defined, 0);
}

void control_resets() {
  constexpr uint64_t kValue = 0x5555'5555'5555'5555;
  constexpr uint64_t kBoth = pmcr::kResetEvents | pmcr::kResetCycles;
  for (const uint64_t bits : {uint64_t{0}, pmcr::kResetEvents, pmcr::kResetCycles, kBoth}) {
    set_case(bits);
    write(kPmovsset, kOnes);
    write(kPmccntr, kValue);
    for (unsigned n = 0; n < pmu::counters(); ++n) {
      write(pmevcntr(n), kValue);
    }
    expect(read_back(kPmcr, bits) & kBoth, 0);
    expect(read(kPmccntr), (bits & pmcr::kResetCycles) != 0 ? 0 : kValue & pmu::kCycleBits);
    for (unsigned n = 0; n < pmu::counters(); ++n) {
      expect(read(pmevcntr(n)),
             (bits & pmcr::kResetEvents) != 0 ? 0 : kValue & pmu::counter_bits());
    }
    expect(read(kPmovsset), pmu::all_counters());
  }
}

template <Reg Set, Reg Clear>
void set_and_clear() {
  uint64_t want = 0;
  for (const Reg reg : {Set, Clear}) {
    for (unsigned position = 0; position < 64; ++position) {
      const uint64_t bit = uint64_t{1} << position;
      set_case(position);
      write(reg, bit);
      want = reg == Set ? want | (bit & pmu::all_counters()) : want & ~bit;
      expect(read(Set), want);
      expect(read(Clear), want);
    }
  }
}

void expect_plain(Reg reg, uint64_t bits) {
  expect_writable(reg, bits);
  expect(read_back(reg, kOnes), bits);
}

uint64_t filter_bits() {
  const uint64_t with_el3 = filter::kNonSecureKernel | filter::kNonSecureUser |
                            (pmu::has(version::kV3) ? filter::kMonitor : 0);
  return filter::kNoKernel | filter::kNoUser | (pmu::features().el2 ? filter::kHypervisor : 0) |
         (pmu::features().el3 ? with_el3 : 0);
}

uint64_t type_bits() {
  return filter_bits() | (pmu::has(version::kV3p1) ? 0xffff
                          : pmu::has(version::kV3) ? 0x3ff
                                                   : 0xff);
}

void type_fields() {
  expect_writable(kPmccfiltr, filter_bits());
  for (unsigned n = 0; n < pmu::counters(); ++n) {
    expect_writable(pmevtyper(n), type_bits());
  }
}

void type_reserved() {
  expect(read_back(kPmccfiltr, kOnes), filter_bits());
  for (unsigned n = 0; n < pmu::counters(); ++n) {
    expect(read_back(pmevtyper(n), kOnes), type_bits());
  }
}

void counter_width() {
  expect_writable(kPmccntr, pmu::kCycleBits);
  for (unsigned n = 0; n < pmu::counters(); ++n) {
    expect_writable(pmevcntr(n), pmu::counter_bits());
    expect(read_back(pmevcntr(n), kOnes), pmu::counter_bits());
  }
}

void indexed() {
  for (unsigned n = 0; n < pmu::counters(); ++n) {
    write(pmevcntr(n), 0x100 + n);
    write(pmevtyper(n), 0x40 + n);
  }
  for (unsigned n = 0; n < pmu::counters(); ++n) {
    write(kPmselr, n);
    expect(read(kPmxevcntr), 0x100 + n);
    expect(read(kPmxevtyper), 0x40 + n);
    write(kPmxevcntr, 0x300 + n);
    write(kPmxevtyper, 0x80 + n);
  }
  for (unsigned n = 0; n < pmu::counters(); ++n) {
    expect(read(pmevcntr(n)), 0x300 + n);
    expect(read(pmevtyper(n)), 0x80 + n);
  }
}

void indexed_cycle_filter() {
  write(kPmselr, kCycleIndex);
  write(kPmccfiltr, filter::kNoUser);
  expect(read(kPmxevtyper), filter::kNoUser);
  write(kPmxevtyper, filter::kNoKernel | event::kInstructions);
  expect(read(kPmccfiltr), filter::kNoKernel);
}

// The architecture allows several answers. UNDEFINED is vpmu's.
void indexed_absent() {
  for (unsigned n = pmu::counters(); n <= kCycleIndex; ++n) {
    set_case(n);
    write(kPmselr, n);
    for (const Reg reg : {kPmxevcntr, kPmxevtyper}) {
      if (n != kCycleIndex || reg == kPmxevcntr) {
        expect(pmu::try_read(Level::kKernel, reg), Result::kUndefined);
        expect(pmu::try_write(Level::kKernel, reg, kOnes), Result::kUndefined);
      }
    }
  }
}

void versions() {
  const arch::Features& features = pmu::features();
  expect_between(features.pmu_version, arch::kIs64Bit ? version::kV3 : version::kV2, 0xe);
  // AArch32 numbers PMUv2 as 2, the first PMUv3 as 3, and later ones alike.
  const unsigned in_aarch32 = features.pmu_version + (pmu::has(version::kV3p1) ? 0 : 2);
  expect(features.aarch32_pmu_version, features.aarch32 ? in_aarch32 : 0);
}

void common_events() {
  for (const uint64_t event : {event::kSoftwareIncrement, event::kInstructions, event::kCycles}) {
    expect(read(kPmceid0) >> event & 1, 1);
  }
  if (!pmu::has(version::kV3p1)) {
    expect((read(kPmceid0) | read(kPmceid1)) >> 32, 0);
  }
}

constexpr Check kChecks[] = {
    {"control_bits", control_bits},
    {"control_identity", control_identity},
    {"control_reserved", control_reserved},
    {"control_resets", control_resets},
    {"counter_enables", set_and_clear<kPmcntenset, kPmcntenclr>},
    {"interrupt_enables", set_and_clear<kPmintenset, kPmintenclr>},
    {"overflow_flags", set_and_clear<kPmovsset, kPmovsclr>},
    {"selector", [] { expect_plain(kPmselr, 0x1f); }},
    {"user_enable", [] { expect_plain(kPmuserenr, pmu::user_enable_bits()); }},
    {"type_fields", type_fields},
    {"type_reserved", type_reserved},
    {"counter_width", counter_width},
    {"indexed", indexed, 1},
    {"indexed_cycle_filter", indexed_cycle_filter},
    {"indexed_absent", indexed_absent},
    {"versions", versions},
    {"common_events", common_events},
};

// What only the host can judge, since it knows the machine and the assignment.
void describe() {
  only_measures();
  report("counters", pmu::counters());
  report("version", pmu::features().pmu_version);
  report("el3", pmu::features().el3);
  report("interrupt", gic::pmu_interrupt());
  // The ARMv7 cores of Debian's QEMU lack these.
  if (pmu::try_read(Level::kKernel, kPmceid0).result == Result::kDone) {
    report("pmceid0", read(kPmceid0));
    report("pmceid1", read(kPmceid1));
  }
  if (pmu::has(version::kV3p4)) {
    report("pmmir", read(kPmmir));
  }
  arch::report_id_registers();
}

constexpr Check kDescription[] = {{"describe", describe}};

}  // namespace

const Group kRegisters{"registers", kChecks};
const Group kIdentity{"identity", kDescription, Start::kUntouched};

}  // namespace guest::registers_checks
