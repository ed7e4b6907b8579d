// SPDX-License-Identifier: MIT
// Assembles accesses at run time, and tells what the processor made of them.
#include <algorithm>
#include <bit>

#include "a32.h"
#include "arch.h"
#include "check.h"
#include "frame.h"

namespace guest::arch {
namespace {

constexpr uint32_t kNop = 0xd503201f;
constexpr uint32_t kIsb = 0xd5033fdf;

constexpr unsigned kClassShift = 26;
constexpr uint64_t kLongInstruction = 1 << 25;
constexpr uint64_t kClassCp15 = 0x03;
constexpr uint64_t kClassSvc32 = 0x11;
constexpr uint64_t kClassSvc64 = 0x15;
constexpr uint64_t kClassSystemRegister = 0x18;

// Not x0, so that a syndrome without its operand field is noticed.
constexpr unsigned kOperand = 5;

struct Mode {
  uint64_t pstate;
  uint64_t vector;
};

Mode mode_of(Level level) {
  constexpr Mode kModes[] = {{0x3c5, 0x200}, {0x3c0, 0x400}, {0x1d0, 0x600}};
  return kModes[static_cast<int>(level)];
}

uint64_t trap_syndrome(Level level, const Access& access, unsigned operand) {
  const Reg reg = access.reg;
  const uint64_t common = kLongInstruction | reg.op2 << 17 | access.op1 << 14 | reg.crn << 10 |
                          operand << 5 | reg.crm << 1 | unsigned{access.is_read};
  constexpr uint64_t kConditionAlways = 0x1e << 20;
  constexpr uint64_t kOp0 = 3 << 20;
  return level == Level::kUser32 ? kClassCp15 << kClassShift | kConditionAlways | common
                                 : kClassSystemRegister << kClassShift | kOp0 | common;
}

Result classify_fault(Level level, const Access& access, unsigned operand, const Frame& before,
                      const Frame& after) {
  if (after.pc != before.pc || after.pstate != before.pstate ||
      after.vector != mode_of(level).vector) {
    return Result::kMalformed;
  }
  if (after.esr == kUndefinedSyndrome) {
    return Result::kUndefined;
  }
  return after.esr == trap_syndrome(level, access, operand) ? Result::kTrapped : Result::kMalformed;
}

void publish_code() { asm volatile("dsb sy; ic iallu; dsb sy; isb" ::: "memory"); }

}  // namespace

Frame frame_at(Level level, const void* code) {
  Frame frame{};
  frame.pc = reinterpret_cast<uintptr_t>(code);
  frame.pstate = mode_of(level).pstate;
  return frame;
}

Frame frame_for(Level level, std::initializer_list<uint32_t> code) {
  // A page of its own, rewritten only for new code: an emulator translates it again each time.
  alignas(4096) static std::array<uint32_t, 1024> page;
  if (!std::equal(code.begin(), code.end(), page.begin())) {
    std::copy(code.begin(), code.end(), page.begin());
    publish_code();
  }
  return frame_at(level, page.data());
}

bool completed(const Frame& frame) {
  const uint64_t exception_class = frame.esr >> kClassShift;
  return exception_class == kClassSvc64 || exception_class == kClassSvc32;
}

uint32_t supervisor_call(Level level) {
  return level == Level::kUser32 ? a32::kSupervisorCall : 0xd4000001;
}

uint32_t encode(Level level, const Access& access, unsigned operand) {
  const Reg reg = access.reg;
  const uint32_t is_read = access.is_read;
  if (level == Level::kUser32) {
    return a32::transfer(access, operand);
  }
  return 0xd5180000 | is_read << 21 | access.op1 << 16 | reg.crn << 12 | reg.crm << 8 |
         reg.op2 << 5 | operand;
}

unsigned op1_of(Level level, Reg reg) { return level == Level::kUser32 ? 0 : aarch64_op1(reg); }

Outcome probe(Level level, const Access& access, uint64_t value) {
  Frame before = frame_for(level, {encode(level, access, kOperand), supervisor_call(level)});
  before.x[kOperand] = value;
  Frame after = before;
  run_frame(&after);
  if (!completed(after)) {
    return {classify_fault(level, access, kOperand, before, after), after.esr};
  }
  const uint64_t operand = after.x[kOperand];
  return {Result::kDone, level == Level::kUser32 ? operand & UINT32_MAX : operand};
}

void assemble(Stub& stub, Level level, const Access& access, unsigned operand, bool thumb) {
  const uint32_t instruction = encode(level, access, operand);
  stub = {{thumb ? std::rotl(instruction, 16) : instruction,
           thumb ? a32::kThumbSupervisorCall : supervisor_call(level)},
          level,
          access,
          operand,
          thumb};
  publish_code();
}

Result run(const Stub& stub, uint64_t value) {
  Frame before = frame_at(stub.level, stub.code);
  before.pstate |= stub.thumb ? a32::kThumbState : 0;
  before.x.fill(value);
  Frame after = before;
  run_frame(&after);
  const bool loaded = completed(after) && stub.access.is_read;
  const uint64_t bits = register_bits(stub.level);
  const unsigned registers = is_aarch32(stub.level) ? 15 : after.x.size();
  for (unsigned n = 0; n < registers; ++n) {
    if (((after.x[n] ^ value) & bits) != 0 && !(loaded && n == stub.operand)) {
      return Result::kMalformed;
    }
  }
  return completed(after) ? Result::kDone
                          : classify_fault(stub.level, stub.access, stub.operand, before, after);
}

uint64_t count_around(Level level, Reg counter, const Access& access, uint64_t value) {
  const Access sample{op1_of(level, counter), counter, true};
  Frame frame = frame_for(level, {encode(level, sample, 0), kIsb, encode(level, access, kOperand),
                                  kIsb, encode(level, sample, 1), supervisor_call(level)});
  frame.x[kOperand] = value;
  run_frame(&frame);
  expect(completed(frame), true);
  return frame.x[1] - frame.x[0];
}

bool take_serror() {
  constexpr uint64_t kMask = 1 << 8;
  constexpr uint64_t kVector = 0x380;
  Frame frame = frame_for(Level::kKernel, {kIsb, supervisor_call(Level::kKernel)});
  frame.pstate &= ~kMask;
  run_frame(&frame);
  return frame.vector == kVector;
}

void user_step() {
  Frame frame = frame_for(Level::kUser, {kNop, kNop, kNop, kNop, supervisor_call(Level::kUser)});
  run_frame(&frame);
}

}  // namespace guest::arch
