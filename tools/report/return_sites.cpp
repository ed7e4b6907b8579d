// SPDX-License-Identifier: MIT
#include "report/return_sites.h"

#include <endian.h>

#include <cstring>

namespace vpmuctl {
namespace {

// A T32 instruction has its first halfword in the low half.
bool is_call(InstructionSet set, uint32_t instruction) {
  const auto matches = [instruction](uint32_t mask, uint32_t value) {
    return (instruction & mask) == value;
  };
  if (set == InstructionSet::kA64) {  // BL, BLR, and BLR with pointer authentication.
    return matches(0xfc000000, 0x94000000) || matches(0xfffffc1f, 0xd63f0000) ||
           matches(0xfefff800, 0xd63f0800);
  }
  if (set == InstructionSet::kPowerPc) {  // BL, and BCLR or BCCTR with the link bit.
    return matches(0xfc000001, 0x48000001) || matches(0xfc0003ff, 0x4c000021);
  }
  if (set == InstructionSet::kSparc) {  // CALL, and JMPL that sets %o7.
    return matches(0xc0000000, 0x40000000) || matches(0xfff80000, 0x9fc00000);
  }
  if (set == InstructionSet::kA32) {  // BL, and BLX with an offset or a register.
    return matches(0x0f000000, 0x0b000000) || matches(0xfe000000, 0xfa000000) ||
           matches(0x0ffffff0, 0x012fff30);
  }
  return matches(0xc000f800, 0xc000f000) || matches(0xff87, 0x4780);  // The same.
}

size_t length_of(InstructionSet set, uint32_t instruction) {
  return set == InstructionSet::kT32 && (instruction & 0xffff) < 0xe800 ? 2 : 4;
}

}  // namespace

void add_return_sites(InstructionSet set, const Code& code, std::vector<uint64_t>& sites) {
  for (size_t at = 0; at < code.bytes.size();) {
    uint32_t instruction = 0;
    const std::string_view bytes = code.bytes.substr(at, sizeof instruction);
    std::memcpy(&instruction, bytes.data(), bytes.size());
    instruction = code.big_endian ? be32toh(instruction) : le32toh(instruction);
    at += length_of(set, instruction);
    if (is_call(set, instruction)) {
      const size_t delay_slot = set == InstructionSet::kSparc ? sizeof instruction : 0;
      sites.push_back(code.address + at + delay_slot);
    }
  }
}

}  // namespace vpmuctl
