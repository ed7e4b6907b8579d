// SPDX-License-Identifier: MIT
// Runs a few instructions at any privilege level, with every register chosen and inspected.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>

#include "arch.h"

namespace guest::arch {

struct Frame {
  std::array<uint64_t, 31> x;
  uint64_t sp_el0;
  uint64_t pc;
  uint64_t pstate;
  // Of the exception that ended the run.
  uint64_t esr;
  uint64_t vector;
};
static_assert(offsetof(Frame, pc) == 256 && offsetof(Frame, esr) == 272, "see exceptions.S");

constexpr uint64_t kUndefinedSyndrome = 1 << 25;

// Zeroed registers, with interrupts masked.
Frame frame_at(Level level, const void* code);

// The same for a copy of `code`, which lasts until the next call.
Frame frame_for(Level level, std::initializer_list<uint32_t> code);

// Returns at the first exception, with the registers as they were then.
extern "C" void run_frame(Frame* frame);

// Whether the run ended at the instruction that supervisor_call() gives.
bool completed(const Frame& frame);

uint32_t supervisor_call(Level level);

// MRS or MSR; MRC or MCR in the A32 encoding, which T32 shares.
uint32_t encode(Level level, const Access& access, unsigned operand);

}  // namespace guest::arch
