// SPDX-License-Identifier: MIT
// What the registers hold, from reset and when written.
#include "check.h"

namespace guest::registers_checks {

static void counters() {
  for (const uint32_t pattern : {0x12345670U, 0x7ffffff0U, 0x80000000U, 0xfffffff0U}) {
    // A counter has 32 bits on a 64-bit CPU too.
    for (const unsigned n : each_counter()) {
      set_pmc(n, ~(word)UINT32_MAX | (pattern + n));
    }
    for (const unsigned n : each_counter()) {
      expect(pmc(n), pattern + n);
    }
  }
  report("pvr", read(kSprPvr));
  report("counters", model->counters);
}

static void absent_counter() {
  word value = 0x1234;
  attempt(kKernel, writer(model->absent_counter), &value);
  value = 0;
  attempt(kKernel, reader(model->absent_counter), &value);
  expect(value, 0);
  for (const unsigned n : each_counter()) {
    expect(pmc(n), 0);
  }
}

static void controls() {
  for (const Control& control : model->controls) {
    const word frozen = control.reg == model->control ? kFc : 0;
    for (word bit = 1; bit != 0; bit <<= 1) {
      if ((control.fields & bit) != 0) {
        set_case(control.reg);
        write(control.reg, frozen | bit);
        expect(read(control.reg), frozen | bit);
      }
    }
    write(control.reg, frozen);
  }
}

// A kernel saves and restores these with a thread or a guest of its own.
static void sampled_address() {
  const word address = (word)0xc123456789abcde0;
  write(model->siar, address);
  expect(read(model->siar), address);
}

constexpr Check kRegistersChecks[] = {{"counters", counters},
                                      {"absent_counter", absent_counter, ~(kMpc7450 | kPpc970)},
                                      {"controls", controls},
                                      {"sampled_address", sampled_address, ~kE500}};
const Group kRegisters{"registers", kRegistersChecks};

// POWER's last two counters need no selecting, so it has to start frozen.
static void all_zero() {
  allow_interrupts();
  expect(pmu_interrupts, 0);
  for (const Control& control : model->controls) {
    set_case(control.reg);
    expect(read(control.reg) & ~(word)(control.reg == model->control ? kFc : 0), 0);
  }
  for (const unsigned n : each_counter()) {
    expect(pmc(n), 0);
  }
  expect(model->siar != 0 ? read(model->siar) : 0, 0);
}

constexpr Check kResetChecks[] = {{"all_zero", all_zero}};
const Group kReset{"reset", kResetChecks, Start::kUntouched};

}  // namespace guest::registers_checks
