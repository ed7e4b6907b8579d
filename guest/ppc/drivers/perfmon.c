// SPDX-License-Identifier: MIT
#include "drivers/perfmon.h"

static struct thread* current;

static void save(struct thread* thread) {
  thread->mmcr0 = read(model->control);
  write(model->control, FC);
  thread->mmcr1 = read(model->mmcr1);
  write(model->mmcr1, 0);
  if (model->mmcr2 != 0) {
    thread->mmcr2 = read(model->mmcr2);
    write(model->mmcr2, 0);
  }
  FOR_EACH_COUNTER(n) { thread->low[n] = pmc(n); }
}

static void restore(const struct thread* thread) {
  FOR_EACH_COUNTER(n) { set_pmc(n, thread->low[n]); }
  write(model->mmcr1, thread->mmcr1);
  if (model->mmcr2 != 0) {
    write(model->mmcr2, thread->mmcr2);
  }
  write(model->control, thread->mmcr0);
}

// Says whether the thread goes on.
static bool extend(struct thread* thread) {
  FOR_EACH_COUNTER(n) {
    if (thread->low[n] >= NEGATIVE) {
      if (thread->high[n] == UINT32_MAX && thread->wants_breakpoint) {
        return false;
      }
      ++thread->high[n];
      thread->low[n] = 0;
    }
  }
  return true;
}

// The 970's PMAO stays set, and is restored with the thread ever after.
static void handle_interrupt(struct trap* trap) {
  save(current);
  if (extend(current)) {
    current->mmcr0 = (current->mmcr0 & ~(word)FC) | PMAE;
  } else {
    current->stopped_at = trap->pc;
    current->sampled_at = read(model->siar);
    trap->pc = (word)leave;
  }
  restore(current);
}

void perfmon_enable(struct thread* thread) { *thread = (struct thread){.mmcr0 = FC | FCS}; }

void perfmon_set_event(struct thread* thread, unsigned n, unsigned selector) {
  word* mmcr = n < 2 ? &thread->mmcr0 : &thread->mmcr1;
  *mmcr = with_selector(*mmcr, n, selector);
}

void perfmon_control(struct thread* thread, unsigned actions, uint64_t counts[MAX_COUNTERS]) {
  if (actions & STOP) {
    thread->mmcr0 |= FC;
  }
  FOR_EACH_COUNTER(n) {
    if (actions & (CLEAR | WRITE)) {
      const uint64_t count = actions & WRITE ? counts[n] : 0;
      thread->low[n] = count % NEGATIVE;
      thread->high[n] = count >> 31;
    }
    if (actions & READ) {
      counts[n] = (uint64_t)thread->high[n] << 31 | thread->low[n] % NEGATIVE;
    }
  }
  if (actions & START) {
    thread->mmcr0 &= ~(word)FC;
    thread->mmcr0 |= is(PERFMON_INTERRUPTS) ? FCECE | ON_OVERFLOW : 0;
  }
}

void perfmon_run(struct thread* thread, routine* function, word argument) {
  current = thread;
  on_pmu_interrupt = handle_interrupt;
  restore(thread);
  call_in(USER, function, argument);
  save(thread);
}
