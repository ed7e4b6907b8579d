// SPDX-License-Identifier: MIT
// Who may access what: every PMU encoding and its neighbours, at each level.
#include <optional>

#include "check.h"
#include "checks/state.h"
#include "pmu.h"

namespace guest::access_checks {
namespace {

using arch::Access;
using arch::Result;

// The PMUSERENR bits of which user level needs one; or:
constexpr uint64_t kNoOne = 0;
constexpr uint64_t kKernelOnly = 1 << 8;
constexpr uint64_t kAnyone = 1 << 9;

struct Rule {
  Reg reg;
  uint64_t read;
  uint64_t write;
};

constexpr uint64_t kAll = userenr::kAll;
constexpr uint64_t kEvents = kAll | userenr::kReadEvents;

constexpr Rule kRules[] = {
    {kPmcr, kAll, kAll},
    {kPmcntenset, kAll, kAll},
    {kPmcntenclr, kAll, kAll},
    {kPmovsclr, kAll, kAll},
    {kPmswinc, kNoOne, kAll | userenr::kSoftwareIncrement},
    {kPmselr, kEvents, kEvents},
    {kPmceid0, kAll, kNoOne},
    {kPmceid1, kAll, kNoOne},
    {kPmccntr, kAll | userenr::kReadCycles, kAll},
    {kPmxevtyper, kAll, kAll},
    {kPmxevcntr, kEvents, kAll},
    {kPmuserenr, kAnyone, kKernelOnly},
    {kPmintenset, kKernelOnly, kKernelOnly},
    {kPmintenclr, kKernelOnly, kKernelOnly},
    {kPmovsset, kAll, kAll},
    {kPmceid2, kAll, kNoOne},
    {kPmceid3, kAll, kNoOne},
    {kPmmir, kKernelOnly, kNoOne},
    {kPmccfiltr, kAll, kAll},
};

// The event counter that a register belongs to, while PMSELR is 0.
std::optional<unsigned> counter_of(Reg reg) {
  if (reg == kPmxevcntr || reg == kPmxevtyper) {
    return 0;
  }
  if (reg.is_numbered() && reg.number() != kCycleIndex) {
    return reg.number();
  }
  return std::nullopt;
}

bool is_implemented(Level level, Reg reg) {
  if (reg == kPmceid2 || reg == kPmceid3) {
    return arch::is_aarch32(level) && pmu::has(version::kV3p1);
  }
  if (reg.is_numbered()) {
    return pmu::has(version::kV3);
  }
  return reg != kPmmir || pmu::has(version::kV3p4);
}

uint64_t who_may(Level level, const Access& access) {
  const Reg reg = access.reg;
  if (access.op1 != arch::op1_of(level, reg) || !is_implemented(level, reg)) {
    return kNoOne;
  }
  for (const Rule& rule : kRules) {
    if (rule.reg == reg) {
      return access.is_read ? rule.read : rule.write;
    }
  }
  if (const auto n = counter_of(reg)) {
    return access.is_read && reg == pmevcntr(*n) ? kEvents : kAll;
  }
  return kNoOne;
}

Result verdict(Level level, uint64_t allowed, uint64_t user_enable) {
  if (allowed == kNoOne || (allowed == kKernelOnly && level != Level::kKernel)) {
    return Result::kUndefined;
  }
  const bool passes = level == Level::kKernel ||
                      (allowed & ((user_enable & pmu::user_enable_bits()) | kAnyone)) != 0;
  return passes ? Result::kDone : arch::kIs64Bit ? Result::kTrapped : Result::kUndefined;
}

void try_access(Level level, const Access& access, uint64_t user_enable) {
  set_case(access.op1 << 20 | access.reg.code() << 8 | unsigned{access.is_read} << 4 | user_enable);
  write(kPmuserenr, user_enable);
  const arch::Outcome got = arch::probe(level, access);
  const Result want = verdict(level, who_may(level, access), user_enable);
  const auto n = counter_of(access.reg);
  const bool is_absent = n && *n >= pmu::counters();
  // An absent counter that PMUSERENR also forbids may raise either exception.
  const bool may_trap = want == Result::kTrapped && got.result == Result::kTrapped;
  expect(got, is_absent && !may_trap ? Result::kUndefined : want);
}

void try_encoding(Level level, unsigned op1, Reg reg) {
  for (const bool is_read : {true, false}) {
    const Access access{op1, reg, is_read};
    const uint64_t step = who_may(level, access) == kNoOne ? userenr::kBits : 1;
    for (uint64_t user_enable = 0; user_enable <= userenr::kBits; user_enable += step) {
      try_access(level, access, user_enable);
    }
  }
}

// All of c9 and c14 under every op1, but for c14's first four rows, which are the timers', and
// the rows of c9 that an AArch32 kernel's core may define for itself.
template <Level L>
void sweep() {
  for (unsigned op1 = 0; op1 < 8; ++op1) {
    for (const unsigned crn : {9, 14}) {
      for (unsigned crm = crn == 14 ? 4 : arch::kIs64Bit ? 0 : 12; crm < 16; ++crm) {
        for (unsigned op2 = 0; op2 < 8; ++op2) {
          try_encoding(L, op1, {crn, crm, op2});
        }
      }
    }
  }
}

void refused_write_changes_nothing() {
  state::fill();
  const state::Snapshot before = state::capture();
  for (const Level level : {Level::kUser, Level::kUser32}) {
    for (unsigned index = 0; index < Reg::kCount; ++index) {
      const Reg reg = Reg::at(index);
      set_case(reg.code());
      for (const uint64_t value : {uint64_t{0}, UINT64_MAX}) {
        expect(pmu::try_write(level, reg, value).result == Result::kDone, false);
      }
    }
  }
  state::expect_unchanged(before);
}

// The read-only permissions give the guest's own values, not the hardware's.
void user_reads_values() {
  state::fill();
  write(kPmuserenr, pmu::granting(userenr::kReadCycles | userenr::kReadEvents));
  for (const Level level : {Level::kUser, Level::kUser32}) {
    const auto expect_same = [level](Reg reg) {
      set_case(reg.code());
      expect(pmu::try_read(level, reg).value, read(reg) & arch::register_bits(level));
    };
    expect_same(kPmccntr);
    expect_same(kPmuserenr);
    for (unsigned n = 0; n < pmu::counters(); ++n) {
      pmu::try_write(level, kPmselr, n);
      expect(read(kPmselr), n);
      expect_same(kPmxevcntr);
      if (pmu::has(version::kV3)) {
        expect_same(pmevcntr(n));
      }
    }
  }
}

void aarch32_cycle_counter() {
  write(kPmuserenr, userenr::kAll);
  write(kPmccntr, 0x1'0000'0005);
  expect(pmu::try_read(Level::kUser32, kPmccntr).value, 5);
  pmu::try_write(Level::kUser32, kPmccntr, 7);
  expect(read(kPmccntr), 0x1'0000'0007 & pmu::kCycleBits);
}

// AArch32 reaches only the lower half of a 64-bit event counter.
void aarch32_event_counter() {
  write(kPmuserenr, userenr::kAll);
  for (const Reg reg : {pmu::has(version::kV3) ? pmevcntr(0) : kPmxevcntr, kPmxevcntr}) {
    write(reg, 0x1'0000'0005);
    expect(pmu::try_read(Level::kUser32, reg).value, 5);
    pmu::try_write(Level::kUser32, reg, 7);
    expect(read(reg), 0x1'0000'0007 & pmu::counter_bits());
  }
}

void aarch32_common_events() {
  write(kPmuserenr, userenr::kAll);
  for (const auto& [low, high] : {std::pair{kPmceid0, kPmceid2}, {kPmceid1, kPmceid3}}) {
    const uint64_t upper = pmu::has(version::kV3p1) ? pmu::try_read(Level::kUser32, high).value : 0;
    expect((upper << 32 | pmu::try_read(Level::kUser32, low).value) & arch::register_bits(),
           read(low));
  }
}

constexpr Check kChecks[] = {
    {"sweep_kernel", sweep<Level::kKernel>},
    {"sweep_user", sweep<Level::kUser>},
    {"sweep_user32", sweep<Level::kUser32>},
    {"refused_write_changes_nothing", refused_write_changes_nothing},
    {"user_reads_values", user_reads_values},
    {"aarch32_cycle_counter", aarch32_cycle_counter},
    {"aarch32_event_counter", aarch32_event_counter, 1},
    {"aarch32_common_events", aarch32_common_events},
};

}  // namespace

const Group kAccess{"access", kChecks};

}  // namespace guest::access_checks
