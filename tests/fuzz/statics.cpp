// SPDX-License-Identifier: MIT
#include "statics.h"

#include <vector>

extern "C" char statics_start[] asm("__start_port_statics");
extern "C" char statics_end[] asm("__stop_port_statics");

namespace fuzz {
namespace {

// ASan's red zones lie between the variables, and its memcpy() would object to them.
[[clang::no_sanitize("address")]] void copy(volatile char* to, const char* from, size_t size) {
  for (size_t i = 0; i < size; ++i) {
    to[i] = from[i];
  }
}

}  // namespace

void restore_statics() {
  static const std::vector<char> at_start = [] {
    std::vector<char> bytes(statics_end - statics_start);
    copy(bytes.data(), statics_start, bytes.size());
    return bytes;
  }();
  copy(statics_start, at_start.data(), at_start.size());
}

}  // namespace fuzz
