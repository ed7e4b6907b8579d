// SPDX-License-Identifier: MIT
// Obeys each line from the serial port.
#include "boards/board.h"
#include "check.h"

namespace guest {

void console::put(std::string_view text) {
  for (const char character : text) {
    board_put(character);
  }
}

bool prepare_and_run(const Group& group, const Check& check) {
  if (check.needs != 0 && !is(check.needs)) {
    return false;
  }
  if (group.start == Start::kReset) {
    begin_case(0);
  }
  run_check(group, check);
  if (group.start == Start::kReset) {
    pmu_reset();
  }
  return true;
}

void halt() {
  for (;;) {
    asm volatile("");
  }
}

static void obey_next_line() {
  char line[256];
  size_t length = 0;
  for (char next = board_get(); next != '\r' && next != '\n'; next = board_get()) {
    if (length == sizeof line) {
      fail("the line is longer than ", sizeof line, " characters");
    }
    line[length++] = next;
  }
  if (length != 0) {
    obey({line, length});
  }
}

// Called by entry.S.
extern "C" void guest_main() {
  board_init();
  if (!choose_model()) {
    fail("unknown PVR ", Hex{read(kSprPvr)});
  }
  on_pmu_interrupt = listen;
  learn_words();
  print("ready");
  for (;;) {
    obey_next_line();
  }
}

}  // namespace guest
