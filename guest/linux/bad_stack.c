// SPDX-License-Identifier: MIT
// bad_stack: spins for a while on each of several frame chains that a profiler can't follow to
// their end. Each has a function of its own, for the samples to be told apart by.

#include <err.h>
#include <sys/mman.h>

enum { SPINS = 10000000, ENORMOUS_DEPTH = 50000 };

#ifdef __aarch64__
#define FRAME_POINTER "x29"
#else
#define FRAME_POINTER "r11"
#endif

struct frame {
  const struct frame* caller;
  const void* return_address;
};

static inline __attribute__((always_inline)) void spin_on(const volatile void* frame) {
  unsigned long spins = SPINS;
  unsigned long saved = 0;
  // clang-format off
  __asm__ volatile(
      "   mov  %[saved], " FRAME_POINTER "\n"
      "   mov  " FRAME_POINTER ", %[frame]\n"
      "1: subs %[spins], %[spins], #1\n"
      "   bne  1b\n"
      "   mov  " FRAME_POINTER ", %[saved]"
      : [spins] "+&r"(spins), [saved] "+&r"(saved)
      : [frame] "r"(frame)
      : "cc", "memory");
  // clang-format on
}

#define PROFILED __attribute__((noinline)) static void

PROFILED cyclic(void) {
  const void* genuine = __builtin_return_address(0);
  struct frame frames[2] = {{&frames[1], genuine}, {&frames[0], genuine}};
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
