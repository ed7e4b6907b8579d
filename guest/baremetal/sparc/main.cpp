// SPDX-License-Identifier: MIT
// Obeys the command line that the monitor passes.
#include "cpu.h"
#include "harness/check.h"

namespace guest {

void console::put(std::string_view text) {
  for (const char character : text) {
    fast_call(FAST_PUTCHAR, character, 0);
  }
}

bool prepare_and_run(const Group& group, const Check& check) {
  set_interrupt_level(14);  // As in Linux, level 15 is the one interrupt that gets through.
  on_overflow = nullptr;
  run_check(group, check);
  if (const unsigned type = take_fault()) {
    fail("that check left a trap unexplained, of type ", Hex{type});
  }
  return true;
}

void halt() {
  for (;;) {
    asm volatile("");
  }
}

// Called by entry.S.
extern "C" void guest_main(unsigned implementation, const char* line) {
  constexpr unsigned kNiagara2 = 0x24;
  niagara2 = implementation == kNiagara2;
  learn_words();
  obey(line);
}

}  // namespace guest
