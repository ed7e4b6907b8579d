// SPDX-License-Identifier: MIT
// Assembles accesses at run time, and tells what the processor made of them.
#include <algorithm>
#include <bit>

#include "check.h"
#include "frame.h"

namespace guest::arch {
namespace {

constexpr uint32_t kNop = 0xe320f000;
constexpr uint32_t kIsb = 0xf57ff06f;

constexpr uint32_t kUndefinedVector = 4;
constexpr uint32_t kSupervisorCallVector = 8;

constexpr uint32_t kMasks = 0x1c0;
constexpr uint32_t kModeBits = 0x1f;
constexpr uint32_t kUserMode = 0x10;
constexpr uint32_t kSupervisorMode = 0x13;

constexpr unsigned kOperand = 5;

void publish_code() {
  asm volatile("dsb; mcr p15, 0, r0, c7, c5, 0; dsb; isb" ::: "memory");  // ICIALLU
}

}  // namespace

Frame frame_at(Level level, const void* code) {
  Frame frame{};
  frame.pc = reinterpret_cast<uintptr_t>(code);
  frame.cpsr = kMasks | (level == Level::kKernel ? kSupervisorMode : kUserMode);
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

bool completed(const Frame& frame) { return frame.vector == kSupervisorCallVector; }

Result attempt(Frame& frame) {
  const Frame before = frame;
  run_frame(&frame);
  if (completed(frame)) {
    return Result::kDone;
  }
  const uint32_t link = before.pc + ((before.cpsr & a32::kThumbState) != 0 ? 2 : 4);
  return frame.vector == kUndefinedVector && frame.pc == link &&
                 (ignore_spsr || frame.cpsr == before.cpsr) && frame.r == before.r
             ? Result::kUndefined
             : Result::kMalformed;
}

uint32_t interrupted_pc() { return read<Reg{13, 0, 3}>(); }

bool interrupted_kernel() {
  uint32_t saved;
  asm volatile("mrs %0, spsr" : "=r"(saved));
  return (saved & kModeBits) != kUserMode;
}

unsigned op1_of(Level, Reg) { return 0; }

Outcome probe(Level level, const Access& access, uint64_t value) {
  Frame frame = frame_for(level, {a32::transfer(access, kOperand), a32::kSupervisorCall});
  frame.r[kOperand] = value;
  const Result result = attempt(frame);
  return {result, result == Result::kDone ? frame.r[kOperand] : frame.vector};
}

void assemble(Stub& stub, Level level, const Access& access, unsigned operand, bool thumb) {
  const uint32_t instruction = a32::transfer(access, operand);
  stub = {{thumb ? std::rotl(instruction, 16) : instruction,
           thumb ? a32::kThumbSupervisorCall : a32::kSupervisorCall},
          level,
          access,
          operand,
          thumb};
  publish_code();
}

Result run(const Stub& stub, uint64_t value) {
  const uint32_t word = value;
  Frame frame = frame_at(stub.level, stub.code);
  frame.cpsr |= stub.thumb ? a32::kThumbState : 0;
  frame.r.fill(word);
  const Result result = attempt(frame);
  if (stub.access.is_read) {
    frame.r[stub.operand] = word;
  }
  const bool kept = std::ranges::all_of(frame.r, [word](uint32_t each) { return each == word; });
  return kept ? result : Result::kMalformed;
}

uint64_t count_around(Level level, Reg counter, const Access& access, uint64_t value) {
  const Access sample{0, counter, true};
  Frame frame = frame_for(level, {a32::transfer(sample, 0), kIsb, a32::transfer(access, kOperand),
                                  kIsb, a32::transfer(sample, 1), a32::kSupervisorCall});
  frame.r[kOperand] = value;
  expect(attempt(frame) == Result::kDone, true);
  return frame.r[1] - frame.r[0];
}

bool take_serror() {
  constexpr uint32_t kMask = 1 << 8;
  constexpr uint32_t kDataAbortVector = 16;
  Frame frame = frame_for(Level::kKernel, {kIsb, a32::kSupervisorCall});
  frame.cpsr &= ~kMask;
  run_frame(&frame);
  return frame.vector == kDataAbortVector;
}

void user_step() {
  Frame frame = frame_for(Level::kUser, {kNop, kNop, kNop, kNop, a32::kSupervisorCall});
  run_frame(&frame);
}

}  // namespace guest::arch
