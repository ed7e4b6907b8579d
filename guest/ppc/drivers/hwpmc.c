// SPDX-License-Identifier: MIT
#include "drivers/hwpmc.h"

struct hwpmc hwpmc;

enum { EVERY_STATE = FCNS | FCNP0 | FCNP1 | FCNH };

static word freeze_bits(unsigned modes) {
  return (modes & IN_KERNEL ? 0 : FCS) | (modes & IN_USER ? 0 : FCP);
}

static void power_set(unsigned n, unsigned selector, unsigned modes) {
  const unsigned thawed =
      (modes & IN_USER ? FCNP0 | FCNP1 : 0) | (modes & IN_KERNEL ? FCNS | FCNH : 0);
  set_selector(n, selector);
  modify(model->mmcr2, mmcr2_bits(n, EVERY_STATE), mmcr2_bits(n, EVERY_STATE & ~thawed));
}

void hwpmc_start(unsigned n) {
  const struct hwpmc_counter* counter = &hwpmc.counter[n];
  if (is(POWER)) {
    power_set(n, counter->selector, counter->modes);
  } else if (is(E500)) {
    // FreeBSD sets CE only to sample, and so can't extend a count on these CPUs.
    write(PMLCA + n,
          with_selector(freeze_bits(counter->modes) | FCM1 | PMLCA_CE, n, counter->selector));
  } else {
    set_selector(n, counter->selector);
    modify(model->control, FC, freeze_bits(counter->modes));
  }
}

void hwpmc_stop(unsigned n) {
  if (is(POWER)) {
    power_set(n, 0, 0);
  } else if (is(E500)) {
    modify(PMLCA + n, 0, FC);
  } else {
    set_selector(n, model->idle_selector);
  }
}

// The 970's PMAO stays set.
static void resume(bool with_interrupt) {
  if (!is(E500)) {
    modify(model->control, FC | PMAE | (is(POWER) ? PMAO : 0), with_interrupt ? PMAE : 0);
  } else if (with_interrupt) {
    modify(PMGC0, FC, PMGC0_PMIE);
  }
}

static void take_sample(unsigned n, const struct trap* trap) {
  struct hwpmc_counter* counter = &hwpmc.counter[n];
  if (counter->room == 0) {
    hwpmc_stop(n);
  } else {
    --counter->room;
    ++counter->samples;
    counter->samples_in_user_mode += (trap->msr & MSR_PR) != 0;
    counter->samples_in_glide += is_in_glide(trap->pc);
  }
  hwpmc_write(n, counter->period);
}

static void handle_interrupt(struct trap* trap) {
  bool found = false;
  FOR_EACH_COUNTER(n) {
    struct hwpmc_counter* counter = &hwpmc.counter[n];
    const uint32_t value = pmc(n);
    if (value < NEGATIVE) {
      continue;
    }
    found = true;
    counter->overshoot += value - NEGATIVE;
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

static void power_init(void) {
  modify(model->control, 0, FC);
  modify(model->control, PMAO | FCPC | FCP, FCECE | PMC1CE | PMCJCE);
  FOR_EACH_COUNTER(n) {
    set_pmc(n, 0);
    hwpmc_stop(n);
  }
  modify(model->control, FC, PMAE);
}

void hwpmc_init(void) {
  hwpmc = (struct hwpmc){0};
  on_pmu_interrupt = handle_interrupt;
  if (is(POWER)) {
    power_init();
  } else if (is(E500)) {
    write(PMGC0, FC | PMGC0_PMIE | PMGC0_FCECE);
    FOR_EACH_COUNTER(n) { hwpmc_stop(n); }
    write(PMGC0, PMGC0_PMIE | PMGC0_FCECE);
  } else {
    const unsigned idle = model->idle_selector;
    write(model->control, with_selector(with_selector(FC | FCECE | ON_OVERFLOW, 0, idle), 1, idle));
    // On the 970 FreeBSD leaves PMC3 to PMC6 on events of the adder and the bus.
    write(model->mmcr1, is(PPC970) ? 0x4218420 : 0);
  }
}

bool hwpmc_allocate(unsigned n, enum event event, unsigned modes, uint32_t period) {
  const struct code* code = code_for(n, event);
  if (code == NULL) {
    return false;
  }
  hwpmc.counter[n] = (struct hwpmc_counter){.selector = code->selector,
                                            .modes = modes != 0 ? modes : IN_USER | IN_KERNEL,
                                            .period = period,
                                            .room = UINT32_MAX};
  hwpmc_write(n, period);
  return true;
}

uint64_t hwpmc_read(unsigned n) {
  const struct hwpmc_counter* counter = &hwpmc.counter[n];
  const uint32_t raw = pmc(n);
  const uint32_t value = raw < NEGATIVE ? raw : NEGATIVE - 1;
  return counter->period != 0 ? NEGATIVE - value : (uint64_t)counter->overflows << 31 | value;
}

void hwpmc_write(unsigned n, uint64_t value) {
  if (hwpmc.counter[n].period != 0) {
    set_pmc(n, NEGATIVE - value);
  } else {
    hwpmc.counter[n].overflows = value >> 31;
    set_pmc(n, value % NEGATIVE);
  }
}
