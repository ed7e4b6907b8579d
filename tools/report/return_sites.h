// SPDX-License-Identifier: MIT
// Finds the calls in machine code.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace vpmuctl {

enum class InstructionSet { kA64, kA32, kT32, kPowerPc, kSparc };

struct Code {
  uint64_t address = 0;
  std::string_view bytes;
  bool big_endian = false;
};

// Adds the address to which each call returns.
void add_return_sites(InstructionSet set, const Code& code, std::vector<uint64_t>& sites);

}  // namespace vpmuctl
