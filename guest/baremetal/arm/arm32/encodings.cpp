// SPDX-License-Identifier: MIT
// Every coprocessor instruction near the PMU's is either done or UNDEFINED. `access` says which,
// for those that the architecture defines.
#include <bit>

#include "check.h"
#include "frame.h"
#include "pmu.h"

namespace guest::arch::encodings_checks {
namespace {

constexpr unsigned kPc = 15;
constexpr uint32_t kUnconditional = 1 << 28;  // Makes MRC2 of MRC, and so on.

uint64_t done;

void try_instruction(Level level, uint32_t instruction) {
  set_case(instruction);
  for (const bool thumb : {false, true}) {
    // The last may have been a write to PMUSERENR.
    write(kPmuserenr, userenr::kAll);
    Frame frame = frame_for(level, {thumb ? std::rotl(instruction, 16) : instruction,
                                    thumb ? a32::kThumbSupervisorCall : a32::kSupervisorCall});
    frame.cpsr |= thumb ? a32::kThumbState : 0;
    frame.r.fill(thumb ? 0 : UINT32_MAX);
    const Result result = attempt(frame);
    expect(result == Result::kDone || result == Result::kUndefined, true);
    done += result == Result::kDone ? 1 : 0;
  }
}

// c9, and c14 above the timers, of CP15 and CP14.
void single_transfers(Level level) {
  for (unsigned index = 0; index < 2 * 8 * 16 * 8; ++index) {
    const Reg reg{index / 1024 == 0 ? 9U : 14U, index / 8 % 16, index % 8};
    const unsigned op1 = index / 128 % 8;
    if (reg.crn == 14 && reg.crm < 4) {
      continue;
    }
    for (const bool is_read : {true, false}) {
      const Access access{op1, reg, is_read};
      try_instruction(level, a32::transfer(access, index % 13));
      try_instruction(level, a32::transfer(access, 0, 14));
      if (op1 == 0) {
        try_instruction(level, a32::transfer(access, kPc));
        try_instruction(level, a32::transfer(access, 0) | kUnconditional);
      }
    }
  }
}

// MRRC and MCRR around c9, with good and bad pairs of registers.
void pair_transfers(Level level) {
  for (unsigned index = 0; index < 2 * 2 * 16 * 4; ++index) {
    const uint32_t instruction =
        0xec400e08 | index / 128 << 20 | index / 64 % 2 << 8 | index / 4 % 16 << 4 | index % 4;
    for (const unsigned pair : {0x10, 0x33, 0xed, 0x0f, 0xf0}) {
      try_instruction(level, instruction | pair << 12);
    }
  }
}

template <Level L>
void sweep() {
  done = 0;
  single_transfers(L);
  pair_transfers(L);
  expect_between(done, 40, UINT64_MAX);  // Twenty accesses, in both instruction sets.

  // The PMU still works.
  pmu::reset();
  pmu::count_on_all(0);
  const uint64_t length = pmu::run_briefly();
  expect(read(kPmccntr), length);
}

constexpr Check kChecks[] = {{"kernel", sweep<Level::kKernel>}, {"user", sweep<Level::kUser>}};

}  // namespace

const Group kEncodings{"encodings", kChecks};

}  // namespace guest::arch::encodings_checks
