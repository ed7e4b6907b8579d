// SPDX-License-Identifier: MIT
#include "drivers/hwpmc.h"

namespace guest {

Hwpmc hwpmc;

constexpr unsigned kEveryState = kFcns | kFcnp0 | kFcnp1 | kFcnh;

static word freeze_bits(unsigned modes) {
  return (modes & kInKernel ? 0 : kFcs) | (modes & kInUser ? 0 : kFcp);
}

static void power_set(unsigned n, unsigned selector, unsigned modes) {
  const unsigned thawed =
      (modes & kInUser ? kFcnp0 | kFcnp1 : 0) | (modes & kInKernel ? kFcns | kFcnh : 0);
  set_selector(n, selector);
  modify(model->mmcr2, mmcr2_bits(n, kEveryState), mmcr2_bits(n, kEveryState & ~thawed));
}

void hwpmc_start(unsigned n) {
  const HwpmcCounter* counter = &hwpmc.counter[n];
  if (is(kPower)) {
    power_set(n, counter->selector, counter->modes);
  } else if (is(kE500)) {
    // FreeBSD sets CE only to sample, and so can't extend a count on these CPUs.
    write(kPmlca + n,
          with_selector(freeze_bits(counter->modes) | kFcm1 | kPmlcaCe, n, counter->selector));
  } else {
    set_selector(n, counter->selector);
    modify(model->control, kFc, freeze_bits(counter->modes));
  }
}

void hwpmc_stop(unsigned n) {
  if (is(kPower)) {
    power_set(n, 0, 0);
  } else if (is(kE500)) {
    modify(kPmlca + n, 0, kFc);
  } else {
    set_selector(n, model->idle_selector);
  }
}

// The 970's PMAO stays set.
static void resume(bool with_interrupt) {
  if (!is(kE500)) {
    modify(model->control, kFc | kPmae | (is(kPower) ? kPmao : 0), with_interrupt ? kPmae : 0);
  } else if (with_interrupt) {
    modify(kPmgc0, kFc, kPmgc0Pmie);
  }
}

static void take_sample(unsigned n, const Trap* trap) {
  HwpmcCounter* counter = &hwpmc.counter[n];
  if (counter->room == 0) {
    hwpmc_stop(n);
  } else {
    --counter->room;
    ++counter->samples;
    counter->samples_in_user_mode += (trap->msr & kMsrPr) != 0;
    counter->samples_in_glide += is_in_glide(trap->pc);
  }
  hwpmc_write(n, counter->period);
}

static void handle_interrupt(Trap* trap) {
  bool found = false;
  for (const unsigned n : each_counter()) {
    HwpmcCounter* counter = &hwpmc.counter[n];
    const uint32_t value = pmc(n);
    if (value < kNegative) {
      continue;
    }
    found = true;
    counter->overshoot += value - kNegative;
    if (counter->period != 0) {
      take_sample(n, trap);
    } else {
      ++counter->overflows;
      set_pmc(n, 0);
    }
  }
  ++*(found ? &hwpmc.handled : &hwpmc.ignored);
  resume(found);
}

static void power_init() {
  modify(model->control, 0, kFc);
  modify(model->control, kPmao | kFcpc | kFcp, kFcece | kPmc1ce | kPmcjce);
  for (const unsigned n : each_counter()) {
    set_pmc(n, 0);
    hwpmc_stop(n);
  }
  modify(model->control, kFc, kPmae);
}

void hwpmc_init() {
  hwpmc = {};
  on_pmu_interrupt = handle_interrupt;
  if (is(kPower)) {
    power_init();
  } else if (is(kE500)) {
    write(kPmgc0, kFc | kPmgc0Pmie | kPmgc0Fcece);
    for (const unsigned n : each_counter()) {
      hwpmc_stop(n);
    }
    write(kPmgc0, kPmgc0Pmie | kPmgc0Fcece);
  } else {
    const unsigned idle = model->idle_selector;
    write(model->control,
          with_selector(with_selector(kFc | kFcece | kOnOverflow, 0, idle), 1, idle));
    // On the 970 FreeBSD leaves PMC3 to PMC6 on events of the adder and the bus.
    write(model->mmcr1, is(kPpc970) ? 0x4218420 : 0);
  }
}

bool hwpmc_allocate(unsigned n, Event event, unsigned modes, uint32_t period) {
  const Code* code = code_for(n, event);
  if (code == nullptr) {
    return false;
  }
  HwpmcCounter& counter = hwpmc.counter[n] = {};
  counter.selector = code->selector;
  counter.modes = modes != 0 ? modes : kInUser | kInKernel;
  counter.period = period;
  counter.room = UINT32_MAX;
  hwpmc_write(n, period);
  return true;
}

uint64_t hwpmc_read(unsigned n) {
  const HwpmcCounter* counter = &hwpmc.counter[n];
  const uint32_t raw = pmc(n);
  const uint32_t value = raw < kNegative ? raw : kNegative - 1;
  return counter->period != 0 ? kNegative - value : (uint64_t)counter->overflows << 31 | value;
}

void hwpmc_write(unsigned n, uint64_t value) {
  if (hwpmc.counter[n].period != 0) {
    set_pmc(n, kNegative - value);
  } else {
    hwpmc.counter[n].overflows = value >> 31;
    set_pmc(n, value % kNegative);
  }
}

}  // namespace guest
