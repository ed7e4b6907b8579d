// SPDX-License-Identifier: MIT
// The CPU's counters above a direct guest's own are out of its reach, whoever else is using them.
#include <vpmu/ring.h>

#include <bit>

#include "check.h"
#include "pmu.h"
#include "xen_control.h"

namespace guest::reserved_checks {
namespace {

using arch::Result;

constexpr Level kLevels[] = {Level::kKernel, Level::kUser, Level::kUser32};
constexpr uint64_t kPatience = 100'000'000;

// PMINTENSET always traps, so unlike PMCR.N this does not rest on MDCR_EL2.HPMN.
uint64_t own_counters() {
  write(kPmintenset, UINT64_MAX);
  const uint64_t own = read(kPmintenset);
  write(kPmintenclr, UINT64_MAX);
  return own;
}

// The others take their turns, and leave their counts in the hardware.
void await_switches() { expect(arch::spin(wanted_switches, kPatience).switches, wanted_switches); }

template <bool kThroughSelector>
void counters_are_undefined() {
  write(kPmuserenr, userenr::kBits);
  for (unsigned n = std::countr_one(own_counters()); n < kCycleIndex; ++n) {
    write(kPmselr, kThroughSelector ? n : 0);
    await_switches();
    for (const Level level : kLevels) {
      set_case(n << 4 | static_cast<unsigned>(level));
      for (const Reg reg : {kThroughSelector ? kPmxevcntr : pmevcntr(n),
                            kThroughSelector ? kPmxevtyper : pmevtyper(n)}) {
        expect(pmu::try_read(level, reg), Result::kUndefined);
        expect(pmu::try_write(level, reg, event::kInstructions), Result::kUndefined);
      }
    }
  }
}

uint64_t read_at(Level level, Reg reg) {
  const arch::Outcome got = pmu::try_read(level, reg);
  expect(got, Result::kDone);
  return got.value;
}

void write_at(Level level, Reg reg, uint64_t value) {
  expect(pmu::try_write(level, reg, value), Result::kDone);
}

template <Reg kSet, Reg kClear>
void bits_are_absent() {
  const uint64_t own = own_counters();
  write(kPmuserenr, userenr::kBits);
  write(kPmcr, pmcr::kEnable);
  for (const Level level : kLevels) {
    set_case(static_cast<unsigned>(level));
    write_at(level, kSet, UINT64_MAX);
    expect(read_at(level, kSet), own);
    await_switches();
    expect(read_at(level, kClear), own);
    write_at(level, kClear, UINT64_MAX);
    await_switches();
    expect(read_at(level, kSet), 0);
  }
}

// What these do to another's counters, only their owner can tell.
void reset_and_increment() {
  const unsigned own = std::countr_one(own_counters());
  write(kPmuserenr, userenr::kBits);
  write(kPmcntenset, UINT64_MAX);
  for (const Level level : kLevels) {
    set_case(static_cast<unsigned>(level));
    write_at(level, kPmcr, pmcr::kEnable | pmcr::kResetEvents | pmcr::kResetCycles);
    expect(read_at(level, kPmcr) >> pmcr::kCountShift & 0x1f, own);
    write_at(level, kPmswinc, UINT64_MAX);
    await_switches();
    for (unsigned n = 0; n < own; ++n) {
      expect(read(pmevcntr(n)), 1);
    }
  }
}

// As dom0: the host samples domain 1's instructions on one counter, and counts them on another.
constexpr uint64_t kPeriod = 100'000;
xen_vpmu_op op;
uint64_t token;
uint64_t instructions_before;

void command(unsigned number) {
  op.version = XEN_VPMU_VERSION;
  op.cmd = number;
  expect(xen_control(op), 0);
}

uint64_t neighbours_instructions() {
  op.u.usage = {};
  op.u.usage.ref.domid = 1;
  op.u.usage.keep_seconds = XEN_VPMU_MAX_KEEP_SECONDS;
  command(XEN_VPMU_next_usage);
  expect(op.u.usage.instructions_ns, op.u.usage.running_ns);
  return op.u.usage.instructions;
}

void start_measuring() {
  report("own_counters", own_counters());
  await_switches();  // For a whole time slice.
  instructions_before = neighbours_instructions();
  op.u.sampler = {};
  op.u.sampler.period = kPeriod;
  op.u.sampler.event = event::kInstructions;
  op.u.sampler.modes = 1 << VPMU_MODE_KERNEL | 1 << VPMU_MODE_USER;
  op.u.sampler.flags = XEN_VPMU_SAMPLER_ONE_DOMAIN;
  op.u.sampler.domain.domid = 1;
  command(XEN_VPMU_sampler_start);
  token = op.u.sampler.token;
}

void measurements_agree() {
  await_switches();
  const uint64_t instructions = neighbours_instructions() - instructions_before;
  op.u.sampler_status = {};
  op.u.sampler_status.token = token;
  command(XEN_VPMU_sampler_status);
  expect(op.u.sampler_status.taken, instructions / kPeriod);
  report("host_samples", op.u.sampler_status.taken);
}

constexpr Check kChecks[] = {
    {"start_measuring", start_measuring},
    {"numbered", counters_are_undefined<false>},
    {"selected", counters_are_undefined<true>},
    {"enables", bits_are_absent<kPmcntenset, kPmcntenclr>},
    {"flags", bits_are_absent<kPmovsset, kPmovsclr>},
    {"reset_and_increment", reset_and_increment},
    {"measurements_agree", measurements_agree},
};

// A reset would go by PMCR.N, and so stop the guest before any check if HPMN is wrong.
const Group kReserved{"reserved", kChecks, Start::kUntouched};

}  // namespace
}  // namespace guest::reserved_checks
