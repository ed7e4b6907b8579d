// SPDX-License-Identifier: MIT
// workload web|db [ROUNDS]: loops of known length in named functions, for perf to measure.
// Prints how often it lost the CPU meanwhile, which in an otherwise idle guest is the number of
// world switches. ci/vpmulab/perf.py has the lengths too.

#include <err.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// A step is a clock reading and a loop, 10,000 instructions together.
enum { STEPS_PER_MILLION = 100, STEP_LOOP = 9990 };

// Far longer than a step or an interrupt, and shorter than Xen's shortest time slice.
enum { GAPS_PER_SECOND = 2000 };

static uint64_t gap_ticks;
static uint64_t gaps;

// In assembly and without a branch on the time, so that its length never varies.
static inline __attribute__((always_inline)) void work(uint64_t millions) {
  uint64_t steps = millions * STEPS_PER_MILLION;
  uint64_t before = 0;
  uint64_t now = 0;
  uint64_t scratch = 0;
  __asm__ volatile(
      "   mrs  %[before], cntvct_el0\n"
      "1: mov  %[scratch], %[loop]\n"
      "2: subs %[scratch], %[scratch], #2\n"
      "   b.ne 2b\n"
      "   isb\n"
      "   mrs  %[now], cntvct_el0\n"
      "   sub  %[scratch], %[now], %[before]\n"
      "   mov  %[before], %[now]\n"
      "   cmp  %[scratch], %[gap]\n"
      "   cinc %[gaps], %[gaps], hi\n"
      "   nop\n"
      "   subs %[steps], %[steps], #1\n"
      "   b.ne 1b"
      : [steps] "+r"(steps), [gaps] "+r"(gaps), [before] "+&r"(before), [now] "+&r"(now),
        [scratch] "+&r"(scratch)
      : [loop] "i"(STEP_LOOP), [gap] "r"(gap_ticks)
      : "cc");
}

// Two of these have the same code, which the compiler must not merge.
#define PROFILED __attribute__((noipa)) static void

PROFILED parse_request(void) { work(60); }
PROFILED send_reply(void) { work(20); }
PROFILED serve_web(void) {
  parse_request();
  send_reply();
}

PROFILED scan_table(void) { work(30); }
PROFILED sort_rows(void) { work(70); }
PROFILED write_log(void) { work(20); }
PROFILED serve_db(void) {
  scan_table();
  sort_rows();
  write_log();
}

int main(int argc, char** argv) {
  const char* name = argc > 1 ? argv[1] : "";
  long rounds = argc > 2 ? strtol(argv[2], NULL, 10) : 1;
  int is_web = strcmp(name, "web") == 0;
  if ((!is_web && strcmp(name, "db") != 0) || rounds < 1)
    errx(2, "usage: workload web|db [ROUNDS]");

  __asm__("mrs %0, cntfrq_el0" : "=r"(gap_ticks));
  gap_ticks /= GAPS_PER_SECOND;
  while (rounds--)
    is_web ? serve_web() : serve_db();
  printf("lost the CPU %06lu times\n", gaps);
  return 0;
}
