// SPDX-License-Identifier: MIT
// Runs a few instructions in any mode, with every register of User mode chosen and inspected.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>

#include "a32.h"
#include "arch.h"

namespace guest::arch {

struct Frame {
  std::array<uint32_t, 15> r;
  uint32_t pc;  // Afterwards, the link register of the exception that ended the run.
  uint32_t cpsr;
  uint32_t vector;
  uint32_t saved_stack;
};
static_assert(offsetof(Frame, pc) == 60 && offsetof(Frame, saved_stack) == 72, "see exceptions.S");

constexpr uint32_t kInterruptMask = 1 << 7;

// Zeroed registers, with interrupts masked.
Frame frame_at(Level level, const void* code);

// The same for a copy of `code`, which lasts until the next call.
Frame frame_for(Level level, std::initializer_list<uint32_t> code);

// Returns at the first exception but an interrupt, with the registers as they were then.
extern "C" void run_frame(Frame* frame);

// Whether the run ended at a supervisor call.
bool completed(const Frame& frame);

// Runs a frame whose first instruction may fault.
Result attempt(Frame& frame);

// For an interrupt's handler.
uint32_t interrupted_pc();
bool interrupted_kernel();

}  // namespace guest::arch
