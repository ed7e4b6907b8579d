// SPDX-License-Identifier: MIT
#include "pmu.h"

struct heard heard;

void pmu_reset(void) {
  write(model->control, FC);
  for (const struct control* control = model->controls; control->reg != 0; ++control) {
    if (control->reg != model->control) {
      write(control->reg, 0);
    }
  }
  FOR_EACH_COUNTER(n) {
    set_selector(n, model->idle_selector);
    set_pmc(n, 0);
  }
}

const struct code* code_for(unsigned n, enum event event) {
  for (const struct code* code = model->codes; code->counters != 0; ++code) {
    if (code->event == event && (code->counters >> n & 1) != 0) {
      return code;
    }
  }
  return NULL;
}

word with_selector(word value, unsigned n, unsigned selector) {
  const struct counter* counter = &model->counter[n];
  const word field = (((word)1 << counter->selector_bits) - 1) << counter->selector_shift;
  return (value & ~field) | ((word)selector << counter->selector_shift & field);
}

void set_selector(unsigned n, unsigned selector) {
  const unsigned reg = model->counter[n].selector_reg;
  if (reg != 0) {
    write(reg, with_selector(read(reg), n, selector));
  }
}

bool program(unsigned n, enum event event) {
  const struct code* code = code_for(n, event);
  if (code != NULL) {
    set_selector(n, code->selector);
    set_pmc(n, 0);
  }
  return code != NULL;
}

void program_all(void) {
  FOR_EACH_COUNTER(n) {
    if (!program(n, INSTRUCTIONS)) {
      program(n, CYCLES);
    }
  }
}

static word e500_control_for(word bits) {
  enum { LOCAL = FCS | FCP | FCM1 | FCM0, PMGC0_TBSEL_SHIFT = 11, PMGC0_TBEE = 0x100 };
  FOR_EACH_COUNTER(n) {
    const bool enabled = bits & (n == 0 ? PMC1CE : PMCJCE);
    modify(PMLCA + n, LOCAL | PMLCA_CE, (bits & LOCAL) | (enabled ? PMLCA_CE : 0));
  }
  return (bits & FC) | (bits & PMAE ? PMGC0_PMIE : 0) | (bits & FCECE ? PMGC0_FCECE : 0) |
         (bits >> TBSEL_SHIFT & 3) << PMGC0_TBSEL_SHIFT | (bits & TBEE ? PMGC0_TBEE : 0);
}

word control_for(word bits) {
  if (is(E500)) {
    return e500_control_for(bits);
  }
  const word selectors = is(POWER) ? 0 : with_selector(with_selector(0, 0, 0xff), 1, 0xff);
  return (read(model->control) & selectors) | bits;
}

void measure(word bits, word mode, routine* function, word argument) {
  pmu_start(bits);
  call_in(mode, function, argument);
  pmu_stop();
}

void listen(struct trap* trap) {
  heard.time_base = read(SPR_TBL);
  heard.trap = *trap;
  heard.control = read(model->control);
  heard.siar = model->siar != 0 ? read(model->siar) : 0;
  heard.sier = model->sier != 0 ? read(model->sier) : 0;
  FOR_EACH_COUNTER(n) { heard.counters[n] = pmc(n); }
  pmu_stop();  // First, since the e500's filters are about to go.
  pmu_start(FC);
}
