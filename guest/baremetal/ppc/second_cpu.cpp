// SPDX-License-Identifier: MIT
#include "second_cpu.h"

#include "boards/board.h"
#include "cpu.h"
#include "harness/check.h"

namespace guest {

volatile bool enough;

// The second CPU runs it and then clears it.
static void (*volatile job)();

static void serve() {
  for (;;) {
    write(kSprDec, kIdleTicks);
    if (job != nullptr) {
      job();
      job = nullptr;
    }
  }
}

void second_cpu_begin(void (*function)()) {
  static bool started;
  if (!started && !board_start_second_cpu(serve)) {
    fail("there is no second CPU");
  }
  started = true;
  enough = false;
  job = function;
}

void second_cpu_finish() {
  enough = true;
  while (job != nullptr) {
  }
}

}  // namespace guest
