// SPDX-License-Identifier: MIT
// The handler of a refused access starts as it does after an exception of the CPU's own.
#include "a32.h"
#include "check.h"
#include "checks/refusal.h"
#include "frame.h"

namespace guest::arch::handler_checks {

extern "C" const char telling_vectors[];

namespace {

constexpr uint64_t kPm = uint64_t{1} << 32;
constexpr uint64_t kNzcv = uint64_t{0xf} << 28;
constexpr uint64_t kTco = 1 << 25;
constexpr uint64_t kDit = 1 << 24;
constexpr uint64_t kUao = 1 << 23;  // In AArch32, SSBS.
constexpr uint64_t kPan = 1 << 22;
constexpr uint64_t kAllInt = 1 << 13;
constexpr uint64_t kSsbs = 1 << 12;
constexpr uint64_t kAbortAndFiqMasks = 0x140;
constexpr uint64_t kOwnStack = 1;

// Each inverts some bits of a frame's PSTATE. A CPU ignores those that it lacks.
constexpr uint64_t kChanges[] = {
    0, kPm, kNzcv, kTco, kDit, kUao, kPan, kAllInt, kSsbs, kAbortAndFiqMasks, kOwnStack};

constexpr uint64_t kSpan = 1 << 23;
constexpr uint64_t kDssbs = uint64_t{1} << 44;
constexpr uint64_t kSpintmask = uint64_t{1} << 62;
constexpr uint64_t kControls[] = {0, kSpan, kDssbs, kSpintmask, kSpan | kDssbs | kSpintmask};

constexpr uint64_t kKeptFlags = kNzcv | kDit;

struct Entry {
  uint64_t vector;
  uint64_t link;  // From the frame's first instruction.
  uint64_t saved;
  uint64_t pstate;
};

// Inverts `controls` in SCTLR_EL1 for the run.
Entry enter_handler(Frame frame, uint64_t controls) {
  const uint64_t start = frame.pc;
  uint64_t sctlr;
  asm volatile("mrs %0, sctlr_el1" : "=r"(sctlr));
  asm volatile("msr sctlr_el1, %0; msr vbar_el1, %1; isb" ::"r"(sctlr ^ controls),
               "r"(telling_vectors));
  run_frame(&frame);
  asm volatile("msr sctlr_el1, %0; isb" ::"r"(sctlr));
  return {frame.pc, frame.x[0] - start, frame.x[1], frame.pstate};
}

bool applies(Level level, uint64_t change) {
  return change == kOwnStack
             ? level == Level::kKernel
             : level != Level::kUser32 || (change & (kPm | kTco | kAllInt | kSsbs)) == 0;
}

using Judge = void (*)(const Entry& refused, const Entry& own);

void try_states(Level level, const Access& access, Judge judge) {
  const uint32_t udf = level == Level::kUser32 ? a32::kUndefined : 0;
  for (const uint64_t controls : kControls) {
    for (const uint64_t change : kChanges) {
      if (applies(level, change)) {
        set_case((controls & ~kSpan) | (controls & kSpan) << 12 | change |
                 static_cast<uint64_t>(level) << 4);
        Frame refused = frame_for(level, {encode(level, access, 0), udf});
        refused.pstate ^= change;
        Frame own = refused;
        own.pc += sizeof(udf);
        judge(enter_handler(refused, controls), enter_handler(own, controls));
      }
    }
  }
}

void try_refusals(Judge judge) {
  for (const Level level : {Level::kKernel, Level::kUser, Level::kUser32}) {
    try_states(level, undefined_access(level), judge);
    if (level != Level::kKernel) {
      // With no permission at all, the CPU might refuse this by itself.
      write(kPmuserenr, userenr::kSoftwareIncrement);
      try_states(level, {op1_of(level, kPmcr), kPmcr, true}, judge);
    }
  }
}

void starts_alike() {
  static uint64_t bits_seen;
  try_refusals([](const Entry& refused, const Entry& own) {
    bits_seen |= own.pstate;
    expect(refused.vector, own.vector);
    expect(refused.link, own.link);
    expect(refused.saved, own.saved);
    expect(refused.pstate & ~kKeptFlags, own.pstate & ~kKeptFlags);
  });
  report("handler_pstate_bits", bits_seen);
}

// Apart, because exceptions clear them on Debian's QEMU.
void flags_are_kept() {
  try_refusals([](const Entry& refused, const Entry&) {
    expect(refused.pstate & kKeptFlags, refused.saved & kKeptFlags);
  });
}

constexpr Check kChecks[] = {{"starts_alike", starts_alike}, {"flags_are_kept", flags_are_kept}};

}  // namespace

const Group kHandler{"handler", kChecks};

}  // namespace guest::arch::handler_checks
