// SPDX-License-Identifier: MIT
// The PMU's registers as a guest names them, and the syndromes of their traps.
#pragma once

#include <cstdint>

namespace fake {

struct Register {
  unsigned op1;
  unsigned crn;
  unsigned crm;
  unsigned op2;

  constexpr uint32_t cp15(bool read, unsigned opc1 = 0) const {
    return op2 << 17 | opc1 << 14 | crn << 10 | crm << 1 | (read ? 1 : 0);
  }
  constexpr uint32_t sysreg(bool read, unsigned op0 = 3) const {
    return op0 << 20 | cp15(read, op1);
  }
};

constexpr Register kPmcr{3, 9, 12, 0};
constexpr Register kPmcntenset{3, 9, 12, 1};
constexpr Register kPmcntenclr{3, 9, 12, 2};
constexpr Register kPmovsclr{3, 9, 12, 3};
constexpr Register kPmswinc{3, 9, 12, 4};
constexpr Register kPmselr{3, 9, 12, 5};
constexpr Register kPmceid0{3, 9, 12, 6};
constexpr Register kPmceid1{3, 9, 12, 7};
constexpr Register kPmccntr{3, 9, 13, 0};
constexpr Register kPmxevtyper{3, 9, 13, 1};
constexpr Register kPmxevcntr{3, 9, 13, 2};
constexpr Register kPmuserenr{3, 9, 14, 0};
constexpr Register kPmintenset{0, 9, 14, 1};
constexpr Register kPmintenclr{0, 9, 14, 2};
constexpr Register kPmovsset{3, 9, 14, 3};
constexpr Register kPmmir{0, 9, 14, 6};
constexpr Register kPmccfiltr{3, 14, 15, 7};
constexpr Register pmevcntr(unsigned n) { return {3, 14, 8 + n / 8, n % 8}; }
constexpr Register pmevtyper(unsigned n) { return {3, 14, 12 + n / 8, n % 8}; }

// PMCR
constexpr uint64_t kE = 1;
constexpr uint64_t kP = 2;
constexpr uint64_t kC = 4;
constexpr uint64_t kD = 8;
constexpr uint64_t kLC = 0x40;
constexpr uint64_t kLP = 0x80;

// PMEVTYPER<n>
constexpr uint32_t kNotKernel = 1U << 31;
constexpr uint32_t kNotUser = 1U << 30;

constexpr uint32_t kCycleBit = 1U << 31;

}  // namespace fake
