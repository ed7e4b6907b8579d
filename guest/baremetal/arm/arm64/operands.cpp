// SPDX-License-Identifier: MIT
// A trapped access uses its operand, whichever register that is, and disturbs nothing else.
#include "a32.h"
#include "arch.h"
#include "check.h"
#include "frame.h"
#include "pmu.h"

namespace guest::arch::operands_checks {
namespace {

constexpr unsigned kZeroRegister = 31;
constexpr unsigned kFlagsShift = 28;
constexpr uint64_t kZeroFlag = 4 << kFlagsShift;

// More than a counter gains during one trial, and less than the distance between patterns.
constexpr uint64_t kDrift = 0x10000;

struct Subject {
  Reg reg;
  uint64_t bits;  // Those that the trial may set.
  bool counts = false;
};

uint64_t pattern(unsigned index) { return 0x0123'4567'0123'4567 * (index + 1); }

Frame patterned_frame(Level level, const Access& access, unsigned operand) {
  Frame frame = frame_for(level, {encode(level, access, operand), supervisor_call(level)});
  for (unsigned i = 0; i < frame.x.size(); ++i) {
    frame.x[i] = pattern(i);
  }
  frame.sp_el0 = pattern(kZeroRegister) & ~uint64_t{0xf};
  frame.pstate |= uint64_t{(operand + 5) % 16} << kFlagsShift;
  return frame;
}

unsigned register_count(Level level) { return level == Level::kUser32 ? 15 : 31; }

// Runs a frame, of which nothing may change but the register `result`.
Frame run_preserving(Level level, const Frame& before, unsigned result) {
  Frame after = before;
  run_frame(&after);
  expect(completed(after), true);
  expect(after.pc, before.pc + 8);
  expect(after.pstate, before.pstate);
  expect(after.sp_el0, before.sp_el0);
  for (unsigned i = 0; i < register_count(level); ++i) {
    if (i != result) {
      expect(after.x[i] & register_bits(level), before.x[i] & register_bits(level));
    }
  }
  return after;
}

void try_operand(Level level, const Subject& subject, unsigned operand) {
  const Reg reg = subject.reg;
  const uint64_t bits = subject.bits & register_bits(level);
  const uint64_t drift = subject.counts ? kDrift : 0;
  const uint64_t value = operand == kZeroRegister ? 0 : pattern(operand) & bits;

  write(reg, reg == kPmcntenset || reg == kPmovsset ? 0 : ~value & bits);
  Frame store = patterned_frame(level, {op1_of(level, reg), reg, false}, operand);
  if (operand != kZeroRegister) {
    store.x[operand] = value;
  }
  run_preserving(level, store, kZeroRegister);
  expect_between(read(reg) & bits, value, value + drift);

  const Frame load = run_preserving(
      level, patterned_frame(level, {op1_of(level, reg), reg, true}, operand), operand);
  if (operand != kZeroRegister) {
    const uint64_t loaded = load.x[operand] & register_bits(level);
    expect_between(loaded & (reg == kPmcr ? bits : UINT64_MAX), value, value + drift);
  }
}

void try_subject(Level level, const Subject& subject, bool running) {
  const unsigned operands = level == Level::kUser32 ? register_count(level) : kZeroRegister + 1;
  for (unsigned operand = 0; operand < operands; ++operand) {
    set_case(subject.reg.code() << 12 | unsigned{running} << 8 | operand);
    pmu::reset();
    write(kPmuserenr, userenr::kAll);
    if (running && subject.reg != kPmcntenset) {
      pmu::count_on_all(0);
      write(kPmcr, pmcr::kEnable | pmcr::kLongCycles);
    }
    try_operand(level, subject, operand);
  }
}

template <Level L>
void cycle_and_control_registers() {
  for (const bool running : {false, true}) {
    for (const Subject& subject : {Subject{kPmccntr, UINT64_MAX, running},
                                   {kPmccfiltr, filter::kNoKernel | filter::kNoUser},
                                   {kPmcr, pmcr::kEnable | pmcr::kLongCycles},
                                   {kPmselr, 0x1f},
                                   {kPmcntenset, pmu::all_counters()},
                                   {kPmovsset, pmu::all_counters()}}) {
      try_subject(L, subject, running);
    }
  }
}

template <Level L>
void event_registers() {
  constexpr uint64_t kTypeBits = filter::kNoKernel | filter::kNoUser | 0x19;
  const unsigned last = pmu::counters() - 1;
  for (const bool running : {false, true}) {
    for (const Subject& subject : {Subject{pmevcntr(last), pmu::counter_bits(), running},
                                   {kPmxevcntr, pmu::counter_bits(), running},
                                   {pmevtyper(last), kTypeBits},
                                   {kPmxevtyper, kTypeBits}}) {
      try_subject(L, subject, running);
    }
  }
}

constexpr Access kReadCycles32{0, kPmccntr, true};

void prepare_cycles() {
  write(kPmuserenr, userenr::kAll);
  write(kPmccntr, 0x1'0000'0005);
}

// A conditional access does nothing, not even fault, if its condition fails.
void aarch32_condition() {
  const uint32_t read_if_equal = encode(Level::kUser32, kReadCycles32, 0) & ~a32::kCondition;
  prepare_cycles();
  const auto run_with = [read_if_equal](uint64_t flags) {
    Frame frame = frame_for(Level::kUser32, {read_if_equal, supervisor_call(Level::kUser32)});
    frame.pstate |= flags;
    return run_preserving(Level::kUser32, frame, 0).x[0] & UINT32_MAX;
  };
  expect(run_with(kZeroFlag), 5);
  for (const uint64_t permission : {userenr::kAll, userenr::kSoftwareIncrement, uint64_t{0}}) {
    write(kPmuserenr, permission);
    expect(run_with(0), 0);
  }
}

// ITE EQ; MRCEQ r0; MOVNE r1, #1; SVC; NOP. Unless the IT state advances, the MOV runs too.
void thumb_if_then() {
  const uint32_t read = encode(Level::kUser32, kReadCycles32, 0);
  prepare_cycles();
  Frame frame = frame_for(
      Level::kUser32, {0xbf0c | (read & 0xffff0000), (read & 0xffff) | 0x2101 << 16, 0xbf00df00});
  frame.pstate |= a32::kThumbState | kZeroFlag;
  run_frame(&frame);
  expect(completed(frame), true);
  expect(frame.x[0] & UINT32_MAX, 5);
  expect(frame.x[1] & UINT32_MAX, 0);
}

// MRRC and MCRR of PMCCNTR.
void aarch32_register_pair() {
  constexpr uint32_t kReadPair = 0xec510f09;   // r0, r1
  constexpr uint32_t kWritePair = 0xec432f09;  // r2, r3
  prepare_cycles();
  Frame frame = frame_for(Level::kUser32, {kReadPair, kWritePair, supervisor_call(Level::kUser32)});
  frame.x[2] = 7;
  frame.x[3] = 9;
  run_frame(&frame);
  expect(completed(frame), true);
  expect(frame.x[1] << 32 | (frame.x[0] & UINT32_MAX), 0x1'0000'0005);
  expect(read(kPmccntr), 0x9'0000'0007);
}

constexpr Check kChecks[] = {
    {"kernel", cycle_and_control_registers<Level::kKernel>},
    {"user", cycle_and_control_registers<Level::kUser>},
    {"user32", cycle_and_control_registers<Level::kUser32>},
    {"kernel_events", event_registers<Level::kKernel>, 1},
    {"user_events", event_registers<Level::kUser>, 1},
    {"user32_events", event_registers<Level::kUser32>, 1},
    {"aarch32_condition", aarch32_condition},
    {"thumb_if_then", thumb_if_then},
    {"aarch32_register_pair", aarch32_register_pair},
};

}  // namespace

const Group kOperands{"operands", kChecks};

}  // namespace guest::arch::operands_checks
