// SPDX-License-Identifier: MIT
// A guest's PSTATE, as SPSR_EL2 has it.
#pragma once

#include "core/bits.hpp"

namespace vpmu::arm::pstate {

// From either state.
constexpr uint64_t kNZCV = Field{31, 28}.mask();
constexpr uint64_t kDIT = bit(24);
constexpr uint64_t kPAN = bit(22);
constexpr uint64_t kI = bit(7);
constexpr uint64_t kAArch32 = bit(4);
constexpr Field kMode{4, 0};

// From AArch64.
constexpr uint64_t kPM = uint64_t{1} << 32;
constexpr uint64_t kTCO = bit(25);
constexpr uint64_t kALLINT = bit(13);
constexpr uint64_t kSSBS64 = bit(12);
constexpr uint64_t kDAIF = Field{9, 6}.mask();

// From AArch32.
constexpr uint64_t kIT = Field{26, 25}.mask() | Field{15, 10}.mask();
constexpr uint64_t kSSBS32 = bit(23);
constexpr uint64_t kE = bit(9);
constexpr uint64_t kT = bit(5);

// The values of kMode.
constexpr unsigned kEl0 = 0x00;
constexpr unsigned kEl1t = 0x04;
constexpr unsigned kEl1h = 0x05;
constexpr unsigned kUser = 0x10;
constexpr unsigned kSupervisor = 0x13;
constexpr unsigned kUndefined = 0x1b;
constexpr unsigned kSystem = 0x1f;

}  // namespace vpmu::arm::pstate
