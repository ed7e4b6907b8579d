// SPDX-License-Identifier: MIT
// The fields of the PMU's registers, and the events that the library knows by number.
#pragma once

#include "core/bits.hpp"
#include "vpmu/vpmu.h"

namespace vpmu::arm {

constexpr unsigned kCycleCounter = VPMU_ARM_CYCLE_COUNTER;
constexpr unsigned kMaxEventCounters = 31;

// ID_AA64DFR0_EL1.PMUVer
namespace version {
constexpr uint8_t kV3 = 1;
constexpr uint8_t kV2 = VPMU_ARM_PMUV2;  // Out of order, but below all of the rest.
constexpr uint8_t kV3p1 = 4;             // 16-bit event numbers
constexpr uint8_t kV3p4 = 5;             // PMMIR
constexpr uint8_t kV3p5 = 6;             // 64-bit event counters
constexpr uint8_t kV3p9 = 9;             // Registers that need FEAT_FGT2 to trap
constexpr uint8_t kImplementationDefined = 15;
}  // namespace version

namespace event {
constexpr unsigned kSoftwareIncrement = 0x00;
constexpr unsigned kInstructions = 0x08;
constexpr unsigned kCycles = 0x11;
constexpr unsigned kChain = 0x1e;
// PMCEID0 and PMCEID1 list events 0 to 63 in their low halves, and these in their high halves.
constexpr unsigned kExtendedCommon = 0x4000;
}  // namespace event

namespace pmcr {
constexpr Field kIdentity{31, 16};  // IMP and IDCODE
constexpr Field kN{15, 11};
constexpr uint32_t kFZO = bit(9);  // An overflow freezes the event counters.
constexpr uint32_t kLP = bit(7);   // Event counters overflow out of 64 bits.
constexpr uint32_t kLC = bit(6);   // The cycle counter overflows out of 64 bits.
constexpr uint32_t kDP = bit(5);
constexpr uint32_t kD = bit(3);  // Without LC, the cycle counter counts every 64th cycle.
constexpr uint32_t kC = bit(2);  // Zeroes the cycle counter.
constexpr uint32_t kP = bit(1);  // Zeroes the event counters.
constexpr uint32_t kE = bit(0);
constexpr unsigned kDividerShift = 6;
static_assert(disjoint(kIdentity.mask(), kN.mask(), kFZO, kLP, kLC, kDP, kD, kC, kP, kE));
}  // namespace pmcr

// PMEVTYPER<n>, and without the event PMCCFILTR.
namespace type {
constexpr uint32_t kP = bit(31);    // Not at EL1.
constexpr uint32_t kU = bit(30);    // Not at EL0.
constexpr uint32_t kNSK = bit(29);  // Inverts P in Non-secure state.
constexpr uint32_t kNSU = bit(28);  // Inverts U in Non-secure state.
constexpr uint32_t kNSH = bit(27);  // At EL2.
constexpr uint32_t kM = bit(26);    // Inverts P at EL3.
constexpr Field kEvent{15, 0};
static_assert(disjoint(kP, kU, kNSK, kNSU, kNSH, kM, kEvent.mask()));

// Guests run in Non-secure state. NSK and NSU are zero where there is no EL3.
constexpr bool counts_kernel(uint32_t type) { return ((type & kP) != 0) == ((type & kNSK) != 0); }
constexpr bool counts_user(uint32_t type) { return ((type & kU) != 0) == ((type & kNSU) != 0); }
}  // namespace type

namespace userenr {
constexpr uint8_t kER = bit(3);  // Read event counters.
constexpr uint8_t kCR = bit(2);  // Read the cycle counter.
constexpr uint8_t kSW = bit(1);  // Write PMSWINC.
constexpr uint8_t kEN = bit(0);  // Everything.
constexpr uint8_t kAll = kER | kCR | kSW | kEN;
}  // namespace userenr

// HDFGRTR_EL2 and HDFGWTR_EL2, the fine-grained traps.
namespace fgt {
constexpr uint64_t kPmceid = uint64_t{1} << 58;
constexpr uint64_t kPmmir = bit(22);
constexpr uint64_t kPmcr = bit(21);
constexpr uint64_t kPmovs = bit(18);
constexpr uint64_t kPminten = bit(17);
constexpr uint64_t kPmccfiltr = bit(14);
constexpr uint64_t kPmevtyper = bit(13);
}  // namespace fgt

// ESR_EL2.ISS. MRS, MSR, MRC and MCR share a layout; MRRC and MCRR have their own opc1.
namespace iss {
constexpr Field kOp0{21, 20};
constexpr Field kOp2{19, 17};
constexpr Field kOp1{16, 14};
constexpr Field kCrn{13, 10};
constexpr Field kRt{9, 5};
constexpr Field kCrm{4, 1};
constexpr Field kRead{0, 0};
static_assert(disjoint(kOp0.mask(), kOp2.mask(), kOp1.mask(), kCrn.mask(), kRt.mask(), kCrm.mask(),
                       kRead.mask()));
constexpr Field kPairOp1{19, 16};
constexpr Field kPairRt2{14, 10};
}  // namespace iss

namespace selr {
constexpr Field kSel{4, 0};
}  // namespace selr

}  // namespace vpmu::arm
