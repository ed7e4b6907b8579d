// SPDX-License-Identifier: MIT
#include "pmu.h"

namespace guest {

Heard heard;

void pmu_reset() {
  write(model->control, kFc);
  for (const Control& control : model->controls) {
    if (control.reg != model->control) {
      write(control.reg, 0);
    }
  }
  for (const unsigned n : each_counter()) {
    set_selector(n, model->idle_selector);
    set_pmc(n, 0);
  }
}

const Code* code_for(unsigned n, Event event) {
  for (const Code& code : model->codes) {
    if (code.event == event && (code.counters >> n & 1) != 0) {
      return &code;
    }
  }
  return nullptr;
}

word with_selector(word value, unsigned n, unsigned selector) {
  const Counter* counter = &model->counter[n];
  const word field = (((word)1 << counter->selector_bits) - 1) << counter->selector_shift;
  return (value & ~field) | ((word)selector << counter->selector_shift & field);
}

void set_selector(unsigned n, unsigned selector) {
  const unsigned reg = model->counter[n].selector_reg;
  if (reg != 0) {
    write(reg, with_selector(read(reg), n, selector));
  }
}

bool program(unsigned n, Event event) {
  const Code* code = code_for(n, event);
  if (code != nullptr) {
    set_selector(n, code->selector);
    set_pmc(n, 0);
  }
  return code != nullptr;
}

void program_all() {
  for (const unsigned n : each_counter()) {
    if (!program(n, kInstructions)) {
      program(n, kCycles);
    }
  }
}

static word e500_control_for(word bits) {
  constexpr unsigned kLocal = kFcs | kFcp | kFcm1 | kFcm0, kPmgc0TbselShift = 11,
                     kPmgc0Tbee = 0x100;
  for (const unsigned n : each_counter()) {
    const bool enabled = bits & (n == 0 ? kPmc1ce : kPmcjce);
    modify(kPmlca + n, kLocal | kPmlcaCe, (bits & kLocal) | (enabled ? kPmlcaCe : 0));
  }
  return (bits & kFc) | (bits & kPmae ? kPmgc0Pmie : 0) | (bits & kFcece ? kPmgc0Fcece : 0) |
         (bits >> kTbselShift & 3) << kPmgc0TbselShift | (bits & kTbee ? kPmgc0Tbee : 0);
}

word control_for(word bits) {
  if (is(kE500)) {
    return e500_control_for(bits);
  }
  const word selectors = is(kPower) ? 0 : with_selector(with_selector(0, 0, 0xff), 1, 0xff);
  return (read(model->control) & selectors) | bits;
}

void measure(word bits, word mode, routine* function, word argument) {
  pmu_start(bits);
  call_in(mode, function, argument);
  pmu_stop();
}

void listen(Trap* trap) {
  heard.time_base = read(kSprTbl);
  heard.trap = *trap;
  heard.control = read(model->control);
  heard.siar = model->siar != 0 ? read(model->siar) : 0;
  heard.sier = model->sier != 0 ? read(model->sier) : 0;
  for (const unsigned n : each_counter()) {
    heard.counters[n] = pmc(n);
  }
  pmu_stop();  // First, since the e500's filters are about to go.
  pmu_start(kFc);
}

}  // namespace guest
