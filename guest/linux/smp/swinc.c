// SPDX-License-Identifier: MIT
// A module for Debian's kernel: writing N to /sys/module/swinc/parameters/increment makes N
// software increments in the writer's context. Linux never lets user mode write PMSWINC_EL0.

#include <linux/module.h>
#include <linux/sched.h>

#define EVERY_EVENT_COUNTER 0x7fffffff

static int increment(const char* text, const struct kernel_param* param) {
  unsigned int count;
  int error = kstrtouint(text, 10, &count);

  if (error)
    return error;
  while (count--) {
    write_sysreg(EVERY_EVENT_COUNTER, pmswinc_el0);
    cond_resched();
  }
  return 0;
}

static const struct kernel_param_ops increment_ops = {.set = increment};
module_param_cb(increment, &increment_ops, NULL, 0200);

MODULE_LICENSE("Dual MIT/GPL");
