// SPDX-License-Identifier: MIT
// user_read: measures a loop by reading counters from user mode, without a system call.
// Unless kernel.perf_user_access is 1, which only arm64 has, the first read must raise SIGILL.

#include <err.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { LOOP = 20000000, WANT_USER_ACCESS = 2 };

// Linux gives the first event counter, or the cycle counter, to the only event of its kind.
#ifdef __aarch64__
#define READ_EVENTS(to) "mrs " to ", pmevcntr0_el0\n"
#define READ_CYCLES(to) "mrs " to ", pmccntr_el0\n"
#else
#define READ_EVENTS(to) "mrc p15, 0, " to ", c9, c13, 2\n"
#define READ_CYCLES(to) "mrc p15, 0, " to ", c9, c13, 0\n"
#endif

// clang-format off
#define MEASURE(read)                                         \
  __extension__({                                             \
    unsigned long before, after, left = LOOP;                 \
    __asm__ volatile(read("%0")                               \
                     "   isb\n"                               \
                     "1: subs %2, %2, #2\n"                   \
                     "   bne  1b\n"                           \
                     read("%1")                               \
                     "   isb"                                 \
                     : "=&r"(before), "=r"(after), "+r"(left) \
                     :                                        \
                     : "cc");                                 \
    (uint32_t)(after - before);                               \
  })
// clang-format on

static void open_event(uint64_t event) {
  struct perf_event_attr attr = {.type = PERF_TYPE_HARDWARE,
                                 .size = sizeof attr,
                                 .config = event,
                                 .config1 = WANT_USER_ACCESS,
                                 .exclude_kernel = 1,
                                 .exclude_hv = 1};
  if (syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0) < 0)
    err(1, "perf_event_open");
}

int main(void) {
  open_event(PERF_COUNT_HW_INSTRUCTIONS);
  open_event(PERF_COUNT_HW_CPU_CYCLES);
  uint32_t instructions = MEASURE(READ_EVENTS);
  uint32_t cycles = MEASURE(READ_CYCLES);
  printf("%u instructions\n%u cycles\n", instructions, cycles);
  return 0;
}
