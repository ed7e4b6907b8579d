// SPDX-License-Identifier: MIT
// The latest steps of a run, and how a check fails. In a text, each {} stands for a number.
#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace property {

using Numbers = std::array<uint64_t, 6>;

void note(const char* text, const Numbers& numbers = {});
void forget_notes();
std::string latest_notes();

// Throws std::runtime_error.
[[noreturn]] void fail(const char* text, const Numbers& numbers = {});

template <class... Values>
void require(bool holds, const char* text, Values... values) {
  if (!holds) {
    fail(text, {static_cast<uint64_t>(values)...});
  }
}

}  // namespace property
