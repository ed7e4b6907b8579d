// SPDX-License-Identifier: MIT
#include "drivers/perfmon.h"

namespace guest {

static Thread* current;

static void save(Thread* thread) {
  thread->mmcr0 = read(model->control);
  write(model->control, kFc);
  thread->mmcr1 = read(model->mmcr1);
  write(model->mmcr1, 0);
  if (model->mmcr2 != 0) {
    thread->mmcr2 = read(model->mmcr2);
    write(model->mmcr2, 0);
  }
  for (const unsigned n : each_counter()) {
    thread->low[n] = pmc(n);
  }
}

static void restore(const Thread* thread) {
  for (const unsigned n : each_counter()) {
    set_pmc(n, thread->low[n]);
  }
  write(model->mmcr1, thread->mmcr1);
  if (model->mmcr2 != 0) {
    write(model->mmcr2, thread->mmcr2);
  }
  write(model->control, thread->mmcr0);
}

// Says whether the thread goes on.
static bool extend(Thread* thread) {
  for (const unsigned n : each_counter()) {
    if (thread->low[n] >= kNegative) {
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
static void extend_or_stop(Trap* trap) {
  save(current);
  if (extend(current)) {
    current->mmcr0 = (current->mmcr0 & ~(word)kFc) | kPmae;
  } else {
    current->stopped_at = trap->pc;
    current->sampled_at = read(model->siar);
    trap->pc = address_of(leave);
  }
  restore(current);
}

void perfmon_enable(Thread* thread) {
  *thread = {};
  thread->mmcr0 = kFc | kFcs;
}

void perfmon_set_event(Thread* thread, unsigned n, unsigned selector) {
  word* mmcr = n < 2 ? &thread->mmcr0 : &thread->mmcr1;
  *mmcr = with_selector(*mmcr, n, selector);
}

void perfmon_control(Thread* thread, unsigned actions, uint64_t counts[kMaxCounters]) {
  if (actions & kStop) {
    thread->mmcr0 |= kFc;
  }
  for (const unsigned n : each_counter()) {
    if (actions & (kClear | kWrite)) {
      const uint64_t count = actions & kWrite ? counts[n] : 0;
      thread->low[n] = count % kNegative;
      thread->high[n] = count >> 31;
    }
    if (actions & kRead) {
      counts[n] = (uint64_t)thread->high[n] << 31 | thread->low[n] % kNegative;
    }
  }
  if (actions & kStart) {
    thread->mmcr0 &= ~(word)kFc;
    thread->mmcr0 |= is(kPerfmonInterrupts) ? kFcece | kOnOverflow : 0;
  }
}

void perfmon_run(Thread* thread, routine* function, word argument) {
  current = thread;
  on_pmu_interrupt = extend_or_stop;
  restore(thread);
  call_in(kUser, function, argument);
  save(thread);
}

}  // namespace guest
