// SPDX-License-Identifier: MIT
// The assertions' hooks, for a port that does not define them.
#include <vpmu/port.h>

// The library has nowhere to print. A debugger shows the arguments.
[[gnu::weak]] void vpmu_port_assertion_failed([[maybe_unused]] const char* call,
                                              [[maybe_unused]] const char* problem) {
  __builtin_trap();
}

[[gnu::weak]] uint64_t vpmu_port_cpu_id() { return 0; }
[[gnu::weak]] bool vpmu_port_interrupts_masked() { return true; }
