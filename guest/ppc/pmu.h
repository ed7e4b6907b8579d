// SPDX-License-Identifier: MIT
// Programming any model's PMU in the terms of MMCR0.
#pragma once

#include "model.h"

#define NEGATIVE 0x80000000U  // A counter has overflowed.

// MMCR0. The e500's PMLCa has the first five too, and its PMGC0 the first.
#define FC 0x80000000U
enum {
  FCS = 0x40000000,
  FCP = 0x20000000,
  FCM1 = 0x10000000,
  FCM0 = 0x08000000,
  PMAE = 0x04000000,  // PMXE, in older manuals.
  FCECE = 0x02000000,
  TBSEL_SHIFT = 23,
  TBEE = 0x00400000,
  PMCC_SHIFT = 18,
  THRESHOLD_SHIFT = 16,
  PMC1CE = 0x8000,
  PMCJCE = 0x4000,
  TRIGGER = 0x2000,
  FCPC = 0x1000,
  PMAO = 0x80,
  FC14 = 0x20,
  FC56 = 0x10,

  ON_OVERFLOW = PMAE | PMC1CE | PMCJCE
};

// POWER's MMCR2 has these for each counter.
enum { FCNS = 0x100, FCNP0 = 0x80, FCNP1 = 0x40, FCNM1 = 0x20, FCNM0 = 0x10, FCNH = 0x04 };
static inline word mmcr2_bits(unsigned n, unsigned bits) { return (uint64_t)bits << (55 - 9 * n); }

enum { PMLCA = PMR + 144, PMLCB = PMR + 272, PMGC0 = PMR + 400 };
enum { PMLCA_CE = 0x04000000, PMGC0_PMIE = 0x40000000, PMGC0_FCECE = 0x20000000 };

// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares `n`.
#define FOR_EACH_COUNTER(n) for (unsigned n = 0; (n) < model->counters; ++(n))

static inline word pmc(unsigned n) { return read(model->counter[n].reg); }
static inline void set_pmc(unsigned n, word value) { write(model->counter[n].reg, value); }

// Freezes the counters, and clears all else.
void pmu_reset(void);

// Returns nothing if the counter can't take the event.
const struct code* code_for(unsigned n, enum event event);

// Takes and returns a value of the counter's selector register.
word with_selector(word value, unsigned n, unsigned selector);
void set_selector(unsigned n, unsigned selector);

// These zero the counters too. The second gives each counter instructions or else cycles, which
// come to the same number.
bool program(unsigned n, enum event event);
void program_all(void);

// Returns what to write to the control register for these bits of MMCR0 to apply.
word control_for(word bits);
static inline void pmu_start(word bits) { write(model->control, control_for(bits)); }
static inline void pmu_stop(void) { modify(model->control, 0, FC); }

// Counts a call under these bits. The code around the call is the same every time.
void measure(word bits, word mode, routine* function, word argument);

// The state in which listen() was last called, before it froze the counters and ended the alert.
extern struct heard {
  struct trap trap;
  word time_base, control, siar, sier, counters[MAX_COUNTERS];
} heard;

// The interrupt handler that each check starts with.
void listen(struct trap* trap);
