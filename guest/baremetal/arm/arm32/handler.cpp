// SPDX-License-Identifier: MIT
// The handler of a refused access starts as it does after an exception of the CPU's own.
#include <bit>

#include "check.h"
#include "checks/refusal.h"
#include "frame.h"

namespace guest::arch::handler_checks {

extern "C" const char telling_vectors_a32[], telling_vectors_t32[];

namespace {

constexpr Reg kSctlr{1, 0, 0};
constexpr Reg kVbar{12, 0, 0};

constexpr uint32_t kNzcvqAndGe = 0xf80f'0000;
constexpr uint32_t kSsbs = 1 << 23;
constexpr uint32_t kPan = 1 << 22;
constexpr uint32_t kDit = 1 << 21;
constexpr uint32_t kBigEndian = 1 << 9;
constexpr uint32_t kAbortAndFiqMasks = 0x140;
constexpr uint32_t kInIfThen = 0xe800 | a32::kThumbState;  // After IT AL.

// Each inverts some bits of a frame's CPSR. A CPU ignores those that it lacks.
constexpr uint32_t kChanges[] = {
    0, kNzcvqAndGe, kSsbs, kPan, kDit, kBigEndian, kInIfThen, kAbortAndFiqMasks, a32::kThumbState};

constexpr uint32_t kSpan = 1 << 23;
constexpr uint32_t kEe = 1 << 25;
constexpr uint32_t kTe = 1 << 30;
constexpr uint32_t kDssbs = 1U << 31;
constexpr uint32_t kControls[] = {0, kSpan, kEe, kTe, kDssbs, kSpan | kEe | kTe | kDssbs};

constexpr uint32_t kThumbUndefined = 0xf7f0a000;

struct Entry {
  uint32_t link;  // From the frame's first instruction.
  uint32_t saved;
  uint32_t cpsr;
};

// Inverts `controls` in SCTLR until the handler has started.
Entry enter_handler(Frame frame, uint32_t controls) {
  const uint32_t start = frame.pc;
  frame.r[0] = read<kSctlr>();
  frame.r[1] = read<kVbar>();
  write<kSctlr>(frame.r[0] ^ controls);
  write<kVbar>(reinterpret_cast<uintptr_t>((controls & kTe) != 0 ? telling_vectors_t32
                                                                 : telling_vectors_a32));
  run_frame(&frame);
  return {frame.r[2] - start, frame.r[3], frame.cpsr};
}

void try_state(Level level, const Access& access, uint32_t controls, uint32_t change) {
  const uint32_t transfer = a32::transfer(access, 4);
  Frame frame = frame_for(
      level, {transfer, a32::kUndefined, std::rotl(transfer, 16), std::rotl(kThumbUndefined, 16)});
  frame.cpsr ^= change;
  frame.pc += (change & a32::kThumbState) != 0 ? 8 : 0;
  const Entry refused = enter_handler(frame, controls);
  frame.pc += 4;
  const Entry own = enter_handler(frame, controls);
  expect(refused.link, own.link);
  expect(refused.cpsr, own.cpsr);
  if (!ignore_spsr) {
    expect(refused.saved, own.saved);
  }
}

void starts_alike() {
  for (const Level level : {Level::kKernel, Level::kUser}) {
    const Access access = undefined_access(level);
    for (const uint32_t controls : kControls) {
      for (const uint32_t change : kChanges) {
        set_case(uint64_t{controls} << 32 | change | static_cast<uint32_t>(level));
        try_state(level, access, controls, change);
      }
    }
  }
}

constexpr Check kChecks[] = {{"starts_alike", starts_alike}};

}  // namespace

const Group kHandler{"handler", kChecks};

}  // namespace guest::arch::handler_checks
