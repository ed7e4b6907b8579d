// SPDX-License-Identifier: MIT
// workload web|db [ROUNDS]: loops of known length in named functions, for perf to measure.
// Prints how often it lost the CPU meanwhile, which in an otherwise idle guest is the number of
// world switches. ci/vpmulab/guests/perf.py has the lengths too.

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// A step is a clock reading and a loop, 10,000 instructions together.
enum { STEPS_PER_MILLION = 100, STEP_LOOP = 9990 };

// Far longer than a step or an interrupt, and shorter than Xen's shortest time slice.
enum { GAPS_PER_SECOND = 2000 };

#ifdef __aarch64__
#define READ_FREQUENCY "mrs %0, cntfrq_el0"
#define READ_CLOCK(name) "mrs %[" name "], cntvct_el0\n"
#define COUNT_IF_HIGHER "cinc %[gaps], %[gaps], hi\n"
#else  // The clock's low half is enough.
#define READ_FREQUENCY "mrc p15, 0, %0, c14, c0, 0"
#define READ_CLOCK(name) "mrrc p15, 1, %[" name "], %[scratch], c14\n"
#define COUNT_IF_HIGHER "addhi %[gaps], %[gaps], #1\n"
#endif

static unsigned long gap_ticks;
static unsigned long gaps;

// In assembly and without a branch on the time, so that its length never varies.
static inline __attribute__((always_inline)) void work(unsigned long millions) {
  unsigned long steps = millions * STEPS_PER_MILLION;
  unsigned long before = 0;
  unsigned long now = 0;
  unsigned long scratch = 0;
  // clang-format off
  __asm__ volatile(
      READ_CLOCK("before")
      "1: mov  %[scratch], %[loop]\n"
      "2: subs %[scratch], %[scratch], #2\n"
      "   bne  2b\n"
      "   isb\n"
      READ_CLOCK("now")
      "   sub  %[scratch], %[now], %[before]\n"
      "   mov  %[before], %[now]\n"
      "   cmp  %[scratch], %[gap]\n"
      COUNT_IF_HIGHER
      "   nop\n"
      "   subs %[steps], %[steps], #1\n"
      "   bne  1b"
      : [steps] "+r"(steps), [gaps] "+r"(gaps), [before] "+&r"(before), [now] "+&r"(now),
        [scratch] "+&r"(scratch)
      : [loop] "i"(STEP_LOOP), [gap] "r"(gap_ticks)
      : "cc");
  // clang-format on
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

  __asm__(READ_FREQUENCY : "=r"(gap_ticks));
  gap_ticks /= GAPS_PER_SECOND;
  while (rounds--)
    is_web ? serve_web() : serve_db();
  printf("lost the CPU %06lu times\n", gaps);
  return 0;
}
