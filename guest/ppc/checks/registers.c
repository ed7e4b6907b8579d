// SPDX-License-Identifier: MIT
// What the registers hold, from reset and when written.
#include "check.h"

static void counters(void) {
  static const uint32_t patterns[] = {0x12345670, 0x7ffffff0, 0x80000000, 0xfffffff0};
  for (unsigned i = 0; i < LENGTH(patterns); ++i) {
    // A counter has 32 bits on a 64-bit CPU too.
    FOR_EACH_COUNTER(n) { set_pmc(n, ~(word)UINT32_MAX | (patterns[i] + n)); }
    FOR_EACH_COUNTER(n) { EXPECT(pmc(n), patterns[i] + n); }
  }
  report("pvr", read(SPR_PVR));
  report("counters", model->counters);
}

static void absent_counter(void) {
  word value = 0x1234;
  attempt(KERNEL, writer(model->absent_counter), &value);
  value = 0;
  attempt(KERNEL, reader(model->absent_counter), &value);
  EXPECT(value, 0);
  FOR_EACH_COUNTER(n) { EXPECT(pmc(n), 0); }
}

static void controls(void) {
  for (const struct control* control = model->controls; control->reg != 0; ++control) {
    const word frozen = control->reg == model->control ? FC : 0;
    for (word bit = 1; bit != 0; bit <<= 1) {
      if ((control->fields & bit) != 0) {
        set_case(control->reg);
        write(control->reg, frozen | bit);
        EXPECT(read(control->reg), frozen | bit);
      }
    }
    write(control->reg, frozen);
  }
}

// A kernel saves and restores these with a thread or a guest of its own.
static void sampled_address(void) {
  const word address = (word)0xc123456789abcde0;
  write(model->siar, address);
  EXPECT(read(model->siar), address);
}

const struct group registers_group = {
    "registers",
    (const struct check[]){CHECK(counters, ALL),
                           CHECK(absent_counter, ALL & ~(MPC7450 | PPC970)),
                           CHECK(controls, ALL),
                           CHECK(sampled_address, ALL & ~E500),
                           {0}},
    false};

// POWER's last two counters need no selecting, so it has to start frozen.
static void all_zero(void) {
  allow_interrupts();
  EXPECT(pmu_interrupts, 0);
  for (const struct control* control = model->controls; control->reg != 0; ++control) {
    set_case(control->reg);
    EXPECT(read(control->reg) & ~(word)(control->reg == model->control ? FC : 0), 0);
  }
  FOR_EACH_COUNTER(n) { EXPECT(pmc(n), 0); }
  EXPECT(model->siar != 0 ? read(model->siar) : 0, 0);
}

const struct group reset_group = {"reset", (const struct check[]){CHECK(all_zero, ALL), {0}}, true};
