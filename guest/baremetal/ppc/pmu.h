// SPDX-License-Identifier: MIT
// Programming any model's PMU in the terms of MMCR0.
#pragma once

#include "model.h"

namespace guest {

constexpr unsigned kNegative = 0x80000000;  // A counter has overflowed.

// MMCR0. The e500's PMLCa has the first five too, and its PMGC0 the first.
constexpr unsigned kFc = 0x80000000;
constexpr unsigned kFcs = 0x40000000;
constexpr unsigned kFcp = 0x20000000;
constexpr unsigned kFcm1 = 0x10000000;
constexpr unsigned kFcm0 = 0x08000000;
constexpr unsigned kPmae = 0x04000000;  // PMXE, in older manuals.
constexpr unsigned kFcece = 0x02000000;
constexpr unsigned kTbselShift = 23;
constexpr unsigned kTbee = 0x00400000;
constexpr unsigned kPmccShift = 18;
constexpr unsigned kThresholdShift = 16;
constexpr unsigned kPmc1ce = 0x8000;
constexpr unsigned kPmcjce = 0x4000;
constexpr unsigned kTrigger = 0x2000;
constexpr unsigned kFcpc = 0x1000;
constexpr unsigned kPmao = 0x80;
constexpr unsigned kFc14 = 0x20;
constexpr unsigned kFc56 = 0x10;

constexpr unsigned kOnOverflow = kPmae | kPmc1ce | kPmcjce;

// POWER's MMCR2 has these for each counter.
constexpr unsigned kFcns = 0x100, kFcnp0 = 0x80, kFcnp1 = 0x40, kFcnm1 = 0x20, kFcnm0 = 0x10,
                   kFcnh = 0x04;
inline word mmcr2_bits(unsigned n, unsigned bits) { return (uint64_t)bits << (55 - 9 * n); }

constexpr unsigned kPmlca = kPmr + 144, kPmlcb = kPmr + 272, kPmgc0 = kPmr + 400;
constexpr unsigned kPmlcaCe = 0x04000000, kPmgc0Pmie = 0x40000000, kPmgc0Fcece = 0x20000000;

inline std::span<const unsigned> each_counter() {
  static constexpr unsigned kNumbers[kMaxCounters] = {0, 1, 2, 3, 4, 5, 6, 7};
  return {kNumbers, model->counters};
}

inline word pmc(unsigned n) { return read(model->counter[n].reg); }
inline void set_pmc(unsigned n, word value) { write(model->counter[n].reg, value); }

// Freezes the counters, and clears all else.
void pmu_reset();

// Returns nothing if the counter can't take the event.
const Code* code_for(unsigned n, Event event);

// Takes and returns a value of the counter's selector register.
word with_selector(word value, unsigned n, unsigned selector);
void set_selector(unsigned n, unsigned selector);

// These zero the counters too. The second gives each counter instructions or else cycles, which
// come to the same number.
bool program(unsigned n, Event event);
void program_all();

// Returns what to write to the control register for these bits of MMCR0 to apply.
word control_for(word bits);
inline void pmu_start(word bits) { write(model->control, control_for(bits)); }
inline void pmu_stop() { modify(model->control, 0, kFc); }

// Counts a call under these bits. The code around the call is the same every time.
void measure(word bits, word mode, routine* function, word argument);

// The state in which listen() was last called, before it froze the counters and ended the alert.
extern struct Heard {
  Trap trap;
  word time_base, control, siar, sier, counters[kMaxCounters];
} heard;

// The interrupt handler that each check starts with.
void listen(Trap* trap);

}  // namespace guest
