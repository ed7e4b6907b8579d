// SPDX-License-Identifier: MIT
// Finds the register that a trap's syndrome names, in either instruction set.
#pragma once

#include "arm/registers.hpp"

namespace vpmu::arm {

// MRS and MSR.
struct AArch64 {
  static constexpr Encoding Row::*kEncoding = &Row::aarch64;
  static constexpr bool kWide = true;  // An access moves 64 bits.
  // The fields of an encoding apart from CRn, CRm and op2.
  static constexpr uint32_t kSpace = iss::kOp0.mask() | iss::kOp1.mask();

  static constexpr bool operand_is_valid(uint32_t) { return true; }
};

// MRC and MCR.
struct AArch32 {
  static constexpr Encoding Row::*kEncoding = &Row::aarch32;
  static constexpr bool kWide = false;
  static constexpr uint32_t kSpace = iss::kOp1.mask();

  // An AArch32 hypervisor is told 15 for the PC, and an AArch64 one 31. The architecture leaves a
  // choice for such an operand; it is UNDEFINED here.
  static constexpr bool is_pc(unsigned operand) { return operand % 16 == 15; }
  static constexpr bool operand_is_valid(uint32_t syndrome) {
    return !is_pc(iss::kRt.get(syndrome));
  }
};

template <class Set>
concept InstructionSet = __is_same(Set, AArch64) || __is_same(Set, AArch32);

// The columns of a row that are needed at run time.
struct Rules {
  uint8_t readers;
  uint8_t writers;
  uint8_t since;
  Counter counter;
  Holds holds;
  Direct direct;
};

constexpr Rules rules_of(const Row& row) {
  return {row.read.who, row.write.who, row.since, row.counter, row.holds, row.direct};
}

constexpr unsigned kNoRow = kRowCount;

struct Access {
  unsigned row;
  unsigned counter;  // As decoded, it is right only for Counter::kNumbered. exists() sets it.
  Rules rules;
  bool read;
  bool user;
  bool wide;
};

// Every register is in c9 with CRm from 12, or among the two numbered groups in c14. Each of these
// three orders its 32 registers by the low two bits of CRm, and then by op2.
constexpr unsigned number_in_group(uint32_t syndrome) {
  return iss::kCrm.get(syndrome) % 4 * 8 + iss::kOp2.get(syndrome);
}

// There is a place for each register in c9, for each numbered group, and for all else.
constexpr unsigned kElsewhere = 34;
constexpr unsigned place_of(uint32_t syndrome) {
  const unsigned crn = iss::kCrn.get(syndrome);
  const unsigned crm = iss::kCrm.get(syndrome);
  if (crn == 14 && crm >= 8) {
    return crm < 12 ? 32 : 33;
  }
  return crn == 9 && crm >= 12 ? number_in_group(syndrome) : kElsewhere;
}

template <InstructionSet Set>
constexpr uint8_t space_of(uint32_t syndrome) {
  return static_cast<uint8_t>((syndrome & Set::kSpace) >> iss::kOp1.low);
}

struct Places {
  struct {
    uint8_t row = kNoRow;
    uint8_t space = 0;
  } at[kElsewhere + 1];
};

template <InstructionSet Set>
inline constexpr Places kPlaces = [] {
  Places places;
  for (uint8_t row = 0; row < kRowCount; ++row) {
    if (const Encoding encoding = kRows[row].*Set::kEncoding; encoding != kNotEncoded) {
      places.at[place_of(encoding)] = {row, space_of<Set>(encoding)};
    }
  }
  return places;
}();

inline constexpr auto kRules = [] {
  struct {
    Rules of[kRowCount + 1];
  } rules{};
  for (unsigned row = 0; row < kRowCount; ++row) {
    rules.of[row] = rules_of(kRows[row]);
  }
  return rules;
}();

// Its row is kNoRow if the register is not the PMU's.
template <InstructionSet Set>
constexpr Access decode(uint32_t syndrome, bool user) {
  const auto place = kPlaces<Set>.at[place_of(syndrome)];
  const unsigned row = place.space == space_of<Set>(syndrome) ? place.row : kNoRow;
  return {.row = row,
          .counter = number_in_group(syndrome),
          .rules = kRules.of[row],
          .read = iss::kRead.get(syndrome) != 0,
          .user = user,
          .wide = Set::kWide};
}

template <InstructionSet Set>
constexpr bool finds_every_row() {
  for (unsigned row = 0; row < kRowCount; ++row) {
    const Encoding encoding = kRows[row].*Set::kEncoding;
    if (encoding != kNotEncoded &&
        (place_of(encoding) == kElsewhere || decode<Set>(encoding, false).row != row)) {
      return false;
    }
  }
  return true;
}

static_assert(finds_every_row<AArch64>() && finds_every_row<AArch32>(),
              "two rows share an encoding, or one is where place_of() does not look");

}  // namespace vpmu::arm
