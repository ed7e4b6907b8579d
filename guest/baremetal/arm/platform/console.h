// SPDX-License-Identifier: MIT
// Output on a PL011 or SBSA UART.
#pragma once

#include "harness/print.h"
#include "platform/device_tree.h"

namespace guest::console {

void init(const DeviceTree& tree);

}  // namespace guest::console
