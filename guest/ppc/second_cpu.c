// SPDX-License-Identifier: MIT
#include "second_cpu.h"

#include "boards/board.h"
#include "console.h"
#include "cpu.h"

volatile bool enough;

// The second CPU runs it and then clears it.
static void (*volatile job)(void);

static void serve(void) {
  for (;;) {
    write(SPR_DEC, IDLE_TICKS);
    if (job != NULL) {
      job();
      job = NULL;
    }
  }
}

void second_cpu_begin(void (*function)(void)) {
  static bool started;
  if (!started && !board_start_second_cpu(serve)) {
    fatal("no CPU with the number", 1);
  }
  started = true;
  enough = false;
  job = function;
}

void second_cpu_finish(void) {
  enough = true;
  while (job != NULL) {
  }
}
