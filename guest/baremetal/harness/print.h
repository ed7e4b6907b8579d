// SPDX-License-Identifier: MIT
// Lines of text on the console.
#pragma once

#include <cstdint>
#include <string_view>

namespace guest {

struct Hex {
  uint64_t value;
};

namespace console {

void put(std::string_view text);  // Each architecture supplies this one.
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
