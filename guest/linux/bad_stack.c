// SPDX-License-Identifier: MIT
// bad_stack: spins for a while on each of several frame chains that a profiler can't follow to
// their end. Each has a function of its own, for the samples to be told apart by.

#include <err.h>
#include <stdint.h>
#include <sys/mman.h>

enum { SPINS = 10000000, ENORMOUS_DEPTH = 50000 };

struct frame {
  const struct frame* caller;
  void (*return_address)(void);
};

static inline __attribute__((always_inline)) void spin_on(const volatile void* frame) {
  uint64_t spins = SPINS;
  uint64_t saved = 0;
  __asm__ volatile(
      "   mov  %[saved], x29\n"
      "   mov  x29, %[frame]\n"
      "1: subs %[spins], %[spins], #1\n"
      "   b.ne 1b\n"
      "   mov  x29, %[saved]"
      : [spins] "+&r"(spins), [saved] "+&r"(saved)
      : [frame] "r"(frame)
      : "cc", "memory");
}

#define PROFILED __attribute__((noinline)) static void

PROFILED cyclic(void) {
  struct frame frames[2] = {{&frames[1], cyclic}, {&frames[0], cyclic}};
  spin_on(frames);
}

PROFILED unmapped(void) {
  void* page = mmap(0, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED)
    err(1, "mmap");
  spin_on(page);
}

PROFILED enormous(int depth) {
  if (depth > 0)
    enormous(depth - 1);
  else
    spin_on(__builtin_frame_address(0));
}

int main(void) {
  cyclic();
  unmapped();
  enormous(ENORMOUS_DEPTH);
  return 0;
}
