// SPDX-License-Identifier: MIT
// The PMU's registers and their fields, from the Arm Architecture Reference Manual.
#pragma once

#include <cstdint>

namespace guest {

// The part of an encoding that AArch64 and AArch32 share.
struct Reg {
  unsigned crn;
  unsigned crm;
  unsigned op2;

  // The PMU lies within c9 and c14, CRm 8 to 15. These number that space.
  static constexpr unsigned kCount = 128;
  static constexpr Reg at(unsigned index) {
    return {index < 64 ? 9U : 14U, 8 + index / 8 % 8, index % 8};
  }
  constexpr unsigned index() const { return (crn == 9 ? 0 : 64) + (crm - 8) * 8 + op2; }

  // For reports: one hexadecimal digit a field.
  constexpr unsigned code() const { return crn << 8 | crm << 4 | op2; }

  // In c14: PMEVCNTR<n>, PMEVTYPER<n> and PMCCFILTR, which PMUv2 lacks.
  constexpr bool is_numbered() const { return crn == 14 && crm >= 8; }
  constexpr unsigned number() const { return crm % 4 * 8 + op2; }

  constexpr bool operator==(const Reg&) const = default;
};

constexpr Reg kPmcr{9, 12, 0};
constexpr Reg kPmcntenset{9, 12, 1};
constexpr Reg kPmcntenclr{9, 12, 2};
constexpr Reg kPmovsclr{9, 12, 3};
constexpr Reg kPmswinc{9, 12, 4};
constexpr Reg kPmselr{9, 12, 5};
constexpr Reg kPmceid0{9, 12, 6};
constexpr Reg kPmceid1{9, 12, 7};
constexpr Reg kPmccntr{9, 13, 0};
constexpr Reg kPmxevtyper{9, 13, 1};
constexpr Reg kPmxevcntr{9, 13, 2};
constexpr Reg kPmuserenr{9, 14, 0};
constexpr Reg kPmintenset{9, 14, 1};
constexpr Reg kPmintenclr{9, 14, 2};
constexpr Reg kPmovsset{9, 14, 3};
constexpr Reg kPmceid2{9, 14, 4};  // AArch32 only.
constexpr Reg kPmceid3{9, 14, 5};  // AArch32 only.
constexpr Reg kPmmir{9, 14, 6};
constexpr Reg kPmccfiltr{14, 15, 7};
constexpr Reg pmevcntr(unsigned n) { return {14, 8 + n / 8, n % 8}; }
constexpr Reg pmevtyper(unsigned n) { return {14, 12 + n / 8, n % 8}; }

// The cycle counter's number in PMSELR, and its bit in the enable and overflow registers.
constexpr unsigned kCycleIndex = 31;
constexpr uint64_t kCycleBit = uint64_t{1} << kCycleIndex;

namespace version {
constexpr unsigned kV2 = 0;
constexpr unsigned kV3 = 1;
constexpr unsigned kV3p1 = 4;
constexpr unsigned kV3p4 = 5;
constexpr unsigned kV3p5 = 6;
}  // namespace version

namespace pmcr {
constexpr uint64_t kEnable = 1 << 0;              // E
constexpr uint64_t kResetEvents = 1 << 1;         // P
constexpr uint64_t kResetCycles = 1 << 2;         // C
constexpr uint64_t kDivide = 1 << 3;              // D
constexpr uint64_t kStopWhenProhibited = 1 << 5;  // DP
constexpr uint64_t kLongCycles = 1 << 6;          // LC
constexpr uint64_t kLongEvents = 1 << 7;          // LP
constexpr unsigned kCountShift = 11;              // N
constexpr uint64_t kIdentity = 0xffff'f800;       // IMP, IDCODE and N
}  // namespace pmcr

namespace userenr {
constexpr uint64_t kAll = 1 << 0;                // EN
constexpr uint64_t kSoftwareIncrement = 1 << 1;  // SW
constexpr uint64_t kReadCycles = 1 << 2;         // CR
constexpr uint64_t kReadEvents = 1 << 3;         // ER
constexpr uint64_t kBits = 0xf;
}  // namespace userenr

// Bits 31 to 24 of PMEVTYPER and PMCCFILTR. The last two are MT and SH.
namespace filter {
constexpr uint64_t kNoKernel = uint64_t{1} << 31;  // P
constexpr uint64_t kNoUser = 1 << 30;              // U
constexpr uint64_t kNonSecureKernel = 1 << 29;     // NSK
constexpr uint64_t kNonSecureUser = 1 << 28;       // NSU
constexpr uint64_t kHypervisor = 1 << 27;          // NSH
constexpr uint64_t kMonitor = 1 << 26;             // M
constexpr unsigned kCombinations = 256;
constexpr uint64_t combination(unsigned index) { return uint64_t{index % kCombinations} << 24; }
}  // namespace filter

namespace event {
constexpr uint64_t kSoftwareIncrement = 0x00;
constexpr uint64_t kInstructions = 0x08;
constexpr uint64_t kCycles = 0x11;
constexpr uint64_t kChain = 0x1e;
}  // namespace event

}  // namespace guest
