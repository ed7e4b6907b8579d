// SPDX-License-Identifier: MIT
// What each CPU's PMU looks like, from its manuals and its drivers. Counters are numbered from 0.
#pragma once

#include "cpu.h"

enum family {
  MPC750 = 1 << 0,
  MPC7400 = 1 << 1,
  MPC7450 = 1 << 2,
  PPC970 = 1 << 3,
  POWER = 1 << 4,
  E500V1 = 1 << 5,
  E500V2 = 1 << 6,  // And later.

  E500 = E500V1 | E500V2,
  CLASSIC = MPC750 | MPC7400 | MPC7450,
  ALL = CLASSIC | PPC970 | POWER | E500
};

enum { MAX_COUNTERS = 8 };

// A register's alias for user mode has a number that is lower by this much.
enum { USER_ALIAS = 16 };

enum event {
  NO_EVENT,  // Or one that an emulator can't measure.
  CYCLES,
  INSTRUCTIONS,
  TIME_BASE,
  UNSETTLED  // Close to one of those, or the sources do not say.
};

struct code {
  enum event event;
  uint8_t selector;
  uint8_t counters;  // A bit for each on which the selector means that.
};

struct counter {
  uint16_t reg;
  uint16_t selector_reg;
  uint8_t selector_shift;
  uint8_t selector_bits;  // None if its event is fixed.
};

struct control {
  uint16_t reg;
  uint64_t fields;
};

// The lists end with an entry of zeros. A register that the CPU lacks is 0.
struct model {
  enum family family;
  unsigned counters;
  const struct counter* counter;
  const struct code* codes;
  const struct control* controls;
  uint16_t control;  // MMCR0, or the e500's PMGC0.
  uint16_t mmcr1, mmcr2, mmcra, siar, sdar, sier;
  uint16_t absent_counter;    // One that a later CPU has.
  uint8_t idle_selector;      // Counts nothing.
  uint8_t time_base_bits[4];  // For each TBSEL, from the least significant.
};

extern const struct model* model;

// Sets `model` by the PVR, and says whether it is known.
bool choose_model(void);

static inline bool is(unsigned families) { return (model->family & families) != 0; }
