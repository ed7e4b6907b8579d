// SPDX-License-Identifier: MIT
// What each CPU's PMU looks like, from its manuals and its drivers. Counters are numbered from 0.
#pragma once

#include <span>

#include "cpu.h"

namespace guest {

enum Family : unsigned {
  kMpc750 = 1 << 0,
  kMpc7400 = 1 << 1,
  kMpc7450 = 1 << 2,
  kPpc970 = 1 << 3,
  kPower = 1 << 4,
  kE500v1 = 1 << 5,
  kE500v2 = 1 << 6,  // And later.

  kE500 = kE500v1 | kE500v2,
  kClassic = kMpc750 | kMpc7400 | kMpc7450
};

constexpr unsigned kMaxCounters = 8;

// A register's alias for user mode has a number that is lower by this much.
constexpr unsigned kUserAlias = 16;

enum Event {
  kNoEvent,  // Or one that an emulator can't measure.
  kCycles,
  kInstructions,
  kTimeBase,
  kUnsettled  // Close to one of those, or the sources do not say.
};

struct Code {
  Event event;
  uint8_t selector;
  uint8_t counters;  // A bit for each on which the selector means that.
};

struct Counter {
  uint16_t reg;
  uint16_t selector_reg;
  uint8_t selector_shift;
  uint8_t selector_bits;  // None if its event is fixed.
};

struct Control {
  uint16_t reg;
  uint64_t fields;
};

// A register that the CPU lacks is 0.
struct Model {
  Family family;
  unsigned counters;
  const Counter* counter;
  std::span<const Code> codes;
  std::span<const Control> controls;
  uint16_t control;  // MMCR0, or the e500's PMGC0.
  uint16_t mmcr1 = 0, mmcr2 = 0, mmcra = 0, siar = 0, sdar = 0, sier = 0;
  uint16_t absent_counter = 0;                 // One that a later CPU has.
  uint8_t idle_selector = 0;                   // Counts nothing.
  uint8_t time_base_bits[4] = {0, 8, 12, 16};  // For each TBSEL, from the least significant.
};

extern const Model* model;

// Sets `model` by the PVR, and says whether it is known.
bool choose_model();

inline bool is(unsigned families) { return (model->family & families) != 0; }

}  // namespace guest
