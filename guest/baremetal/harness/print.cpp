// SPDX-License-Identifier: MIT
#include "harness/print.h"

#include <charconv>

namespace guest::console {
namespace {

void put_digits(uint64_t number, int base) {
  char digits[20];
  put({digits, std::to_chars(digits, std::end(digits), number, base).ptr});
}

}  // namespace

void put(uint64_t number) { put_digits(number, 10); }

void put(Hex number) {
  put("0x");
  put_digits(number.value, 16);
}

}  // namespace guest::console
