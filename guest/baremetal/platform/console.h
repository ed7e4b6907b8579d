// SPDX-License-Identifier: MIT
// Output on a PL011 or SBSA UART.
#pragma once

#include <cstdint>
#include <string_view>

#include "platform/device_tree.h"

namespace guest {

struct Hex {
  uint64_t value;
};

namespace console {

void init(const DeviceTree& tree);
void put(std::string_view text);
void put(uint64_t number);
void put(Hex number);

}  // namespace console

// Prints one line. Xen breaks a guest's lines after 126 characters.
template <typename... Parts>
void print(Parts... parts) {
  (console::put(parts), ...);
  console::put("\n");
}

}  // namespace guest
