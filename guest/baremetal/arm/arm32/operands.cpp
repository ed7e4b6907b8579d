// SPDX-License-Identifier: MIT
// A trapped access uses its operand, in whichever bank, obeys its condition, and disturbs nothing.
#include <bit>

#include "check.h"
#include "frame.h"
#include "pmu.h"

namespace guest::arch::operands_checks {
namespace {

using a32::kSupervisorCall;
using a32::transfer;

constexpr Access kRead{0, kPmccntr, true};
constexpr Access kWrite{0, kPmccntr, false};
constexpr uint32_t kCycles = 0x8765'4321;

constexpr unsigned kFlagsShift = 28;
constexpr uint32_t kThumbSupervisorCall = 0xbf00df00;  // And a NOP.

constexpr uint32_t move(unsigned to, unsigned from) { return 0xe1a00000 | to << 12 | from; }
constexpr uint32_t change_mode(unsigned mode) { return 0xf1020000 | mode; }
constexpr uint32_t as_thumb(uint32_t instruction) { return std::rotl(instruction, 16); }

Frame patterned(Frame frame, unsigned flags) {
  for (unsigned i = 0; i < frame.r.size(); ++i) {
    frame.r[i] = 0x0123'4568 * (i + 1);
  }
  frame.cpsr |= flags % 16 << kFlagsShift;
  return frame;
}

void prepare() {
  write(kPmuserenr, userenr::kAll);
  write(kPmccntr, kCycles);
}

// Runs `frame`, which must leave the flags and User mode's registers as they are in `want`.
void expect_run(Frame frame, const Frame& want, unsigned length) {
  run_frame(&frame);
  expect(completed(frame), true);
  expect(frame.pc, want.pc + length);
  expect(frame.cpsr, want.cpsr);
  for (unsigned i = 0; i < frame.r.size(); ++i) {
    expect(frame.r[i], want.r[i]);
  }
}

void try_operand(Level level, unsigned operand, bool thumb) {
  for (const Access& access : {kRead, kWrite}) {
    prepare();
    const uint32_t instruction = transfer(access, operand);
    Frame frame = patterned(frame_for(level, {thumb ? as_thumb(instruction) : instruction,
                                              thumb ? kThumbSupervisorCall : kSupervisorCall}),
                            operand + 5);
    frame.cpsr |= thumb ? a32::kThumbState : 0;
    Frame want = frame;
    want.r[operand] = access.is_read ? kCycles : frame.r[operand];
    expect_run(frame, want, thumb ? 6 : 8);
    expect(read(kPmccntr), want.r[operand]);
  }
}

// The kernel's own sp and lr are banked; T32 may not name sp.
template <Level L>
void every_register() {
  for (const bool thumb : {false, true}) {
    for (unsigned operand = 0; operand < (L == Level::kKernel ? 13 : 15); ++operand) {
      set_case(unsigned{thumb} << 4 | operand);
      if (!thumb || operand != 13) {
        try_operand(L, operand, thumb);
      }
    }
  }
}

// Swaps the counter with r0 through a mode's own register, which gets its value back from r2.
void banked_registers() {
  constexpr unsigned kSupervisor = 0x13;
  for (const unsigned mode : {0x11, 0x12, 0x13, 0x17, 0x1b, 0x1f}) {
    for (unsigned operand = 8; operand < 15; ++operand) {
      set_case(mode << 4 | operand);
      prepare();
      const Frame frame = patterned(
          frame_for(Level::kKernel,
                    {change_mode(mode), move(2, operand), transfer(kRead, operand),
                     move(1, operand), move(operand, 0), transfer(kWrite, operand),
                     move(operand, 2), move(2, 0), change_mode(kSupervisor), kSupervisorCall}),
          operand);
      Frame want = frame;
      want.r[1] = kCycles;
      want.r[2] = frame.r[0];
      expect_run(frame, want, 40);
      expect(read(kPmccntr), frame.r[0]);
    }
  }
}

bool holds(unsigned condition, unsigned flags) {
  const bool n = (flags & 8) != 0;
  const bool z = (flags & 4) != 0;
  const bool c = (flags & 2) != 0;
  const bool v = (flags & 1) != 0;
  const bool even[] = {z, c, n, v, c && !z, n == v, n == v && !z};
  return even[condition / 2] != (condition % 2 == 1);
}

template <typename Trial>
void under_every_condition(Trial trial) {
  for (const Level level : {Level::kKernel, Level::kUser}) {
    for (unsigned condition = 0; condition < 14; ++condition) {
      for (unsigned flags = 0; flags < 16; ++flags) {
        set_case(static_cast<unsigned>(level) << 8 | condition << 4 | flags);
        prepare();
        trial(level, condition, flags);
      }
    }
  }
}

// An access whose condition fails does nothing, and does not even fault.
void conditions() {
  under_every_condition([](Level level, unsigned condition, unsigned flags) {
    const auto conditional = [condition](uint32_t instruction) {
      return (instruction & ~a32::kCondition) | condition << 28;
    };
    const bool passes = holds(condition, flags);
    write(kPmuserenr, passes ? userenr::kAll : 0);
    const Frame frame =
        patterned(frame_for(level, {conditional(transfer(kRead, 0)),
                                    conditional(transfer(kWrite, 1)), kSupervisorCall}),
                  flags);
    Frame want = frame;
    want.r[0] = passes ? kCycles : frame.r[0];
    expect_run(frame, want, 12);
    expect(read(kPmccntr), passes ? frame.r[1] : kCycles);
  });
}

// ITETE; MRC r0; MRC r1; MRC r2; MRC r3; MRC r4. Each needs the IT state that the last one left.
void if_then_blocks() {
  under_every_condition([](Level level, unsigned condition, unsigned flags) {
    constexpr uint32_t kNop = 0xbf00;
    const uint32_t if_then = 0xbf00 | condition << 4 | (condition % 2 == 0 ? 0xb : 0x5);
    const auto read_into = [](unsigned operand) { return as_thumb(transfer(kRead, operand)); };
    Frame frame =
        patterned(frame_for(level, {kNop | if_then << 16, read_into(0), read_into(1), read_into(2),
                                    read_into(3), read_into(4), kThumbSupervisorCall}),
                  flags);
    frame.cpsr |= a32::kThumbState;
    Frame want = frame;
    const unsigned first = holds(condition, flags) ? 0 : 1;
    want.r[first] = want.r[first + 2] = want.r[4] = kCycles;
    expect_run(frame, want, 26);
  });
}

// MRRC and MCRR of PMCCNTR. PMUv2 lacks them.
void register_pair() {
  constexpr uint32_t kWritePair = 0xec432f09;  // r2, r3
  constexpr uint32_t kReadPair = 0xec510f09;   // r0, r1
  prepare();
  Frame frame = patterned(frame_for(Level::kKernel, {kWritePair, kReadPair, kSupervisorCall}), 0);
  const Result result = attempt(frame);
  if (pmu::has(version::kV3)) {
    expect({result, frame.vector}, Result::kDone);
    expect(frame.r[0], frame.r[2]);
    expect(frame.r[1], frame.r[3]);
  } else {
    expect({result, frame.vector}, Result::kUndefined);
    expect(read(kPmccntr), kCycles);
  }
}

void conditional_register_pair() {
  constexpr uint32_t kWritePairIfEqual = 0x0c432f09;  // r2, r3
  constexpr uint32_t kReadPairIfEqual = 0x0c510f09;   // r0, r1
  prepare();
  const Frame frame = patterned(
      frame_for(Level::kKernel, {kWritePairIfEqual, kReadPairIfEqual, kSupervisorCall}), 0);
  expect_run(frame, frame, 12);
  expect(read(kPmccntr), kCycles);
}

constexpr Check kChecks[] = {
    {"kernel", every_register<Level::kKernel>},
    {"user", every_register<Level::kUser>},
    {"banked_registers", banked_registers},
    {"conditions", conditions},
    {"if_then_blocks", if_then_blocks},
    {"register_pair", register_pair},
    {"conditional_register_pair", conditional_register_pair},
};

}  // namespace

const Group kOperands{"operands", kChecks};

}  // namespace guest::arch::operands_checks
