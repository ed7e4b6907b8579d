// SPDX-License-Identifier: MIT
#pragma once

#include <array>
#include <utility>

#include "instructions.h"

namespace guest::arch {

// An instruction holds its register's name, so a choice at run time needs one function for each.
struct Accessor {
  decltype(&arch::read<kPmcr>) read;
  decltype(&arch::write<kPmcr>) write;
};

template <unsigned... Index>
constexpr auto make_accessors(std::integer_sequence<unsigned, Index...>) {
  return std::array{Accessor{read<Reg::at(Index)>, write<Reg::at(Index)>}...};
}

constexpr auto kAccessors = make_accessors(std::make_integer_sequence<unsigned, Reg::kCount>{});

}  // namespace guest::arch
