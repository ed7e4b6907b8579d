// SPDX-License-Identifier: MIT
// deep [ROUNDS]: main calls level1, and so on down to level12, where nearly all of the time goes:
// part to computing, and part to the getppid system call. A round is about a million instructions.

#include <err.h>
#include <stdlib.h>
#include <unistd.h>

enum { DEFAULT_ROUNDS = 100, CALLS_PER_ROUND = 1000, STEPS_PER_CALL = 100 };

static volatile unsigned long sink;

// The compiler must neither merge nor inline them.
#define PROFILED __attribute__((noipa)) static void

// It makes a call, so it has a stack frame, as a leaf function might not.
PROFILED level12(long rounds) {
  for (; rounds > 0; rounds--) {
    for (int call = 0; call < CALLS_PER_ROUND; call++) {
      for (unsigned long step = 0; step < STEPS_PER_CALL; step++)
        sink += step;
      sink += (unsigned long)getppid();
    }
  }
}

PROFILED level11(long rounds) { level12(rounds); }
PROFILED level10(long rounds) { level11(rounds); }
PROFILED level9(long rounds) { level10(rounds); }
PROFILED level8(long rounds) { level9(rounds); }
PROFILED level7(long rounds) { level8(rounds); }
PROFILED level6(long rounds) { level7(rounds); }
PROFILED level5(long rounds) { level6(rounds); }
PROFILED level4(long rounds) { level5(rounds); }
PROFILED level3(long rounds) { level4(rounds); }
PROFILED level2(long rounds) { level3(rounds); }
PROFILED level1(long rounds) { level2(rounds); }

int main(int argc, char** argv) {
  long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : DEFAULT_ROUNDS;
  if (rounds < 1)
    errx(2, "usage: deep [ROUNDS]");
  level1(rounds);
  return 0;
}
