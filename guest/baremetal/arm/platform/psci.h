// SPDX-License-Identifier: MIT
// Power control through PSCI 0.2 or later.
#pragma once

#include "platform/device_tree.h"

namespace guest::psci {

void init(const DeviceTree& tree);
long version();
[[noreturn]] void system_off();

// Turns CPU 1 on, has it run `work` and waits until it is off again. False if it did not start.
// This CPU runs `meanwhile` before it waits.
[[nodiscard]] bool run_on_second_cpu(void (*work)(), void (*meanwhile)() = nullptr);

}  // namespace guest::psci
