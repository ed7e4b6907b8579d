// SPDX-License-Identifier: MIT
// The fields of the PMU's registers. Bit 0 is the least significant, unlike in the manuals.
#pragma once

#include "core/bits.hpp"

namespace vpmu::ppc {

// A counter is negative, and has overflowed, while this bit is set.
inline constexpr unsigned kSignBit = 31;

// The bit of the time base that each value of a TBSEL field stands for.
inline constexpr uint8_t kTimeBaseBits[] = {0, 8, 12, 16};
inline constexpr uint8_t kPowerTimeBaseBits[] = {16, 12, 8, 0};

namespace mmcr0 {
inline constexpr uint32_t kFC = bit(31);
inline constexpr uint32_t kFCS = bit(30);
inline constexpr uint32_t kFCP = bit(29);
inline constexpr uint32_t kFCM1 = bit(28);
inline constexpr uint32_t kFCM0 = bit(27);
inline constexpr uint32_t kPMAE = bit(26);  // PMXE or ENINT on older CPUs.
inline constexpr uint32_t kFCECE = bit(25);
inline constexpr Field kTBSEL{24, 23};
inline constexpr uint32_t kTBEE = bit(22);
inline constexpr Field kThreshold{21, 16};
inline constexpr uint32_t kPMC1CE = bit(15);
inline constexpr uint32_t kPMCjCE = bit(14);
inline constexpr uint32_t kTrigger = bit(13);
inline constexpr uint32_t kCommon = 0xffc0e000;
static_assert(disjoint(kFC, kFCS, kFCP, kFCM1, kFCM0, kPMAE, kFCECE, kTBSEL.mask(), kTBEE,
                       kThreshold.mask(), kPMC1CE, kPMCjCE, kTrigger));

// The 64-bit CPUs have these in place of part of the older ones' event selects.
inline constexpr uint32_t kPMAO = bit(7);
inline constexpr uint32_t kFCH = bit(0);

// POWER8 and later have these too, and no threshold here.
inline constexpr uint32_t kBHRBA = bit(21);
inline constexpr uint32_t kEBE = bit(20);
inline constexpr Field kPMCC{19, 18};
inline constexpr uint32_t kFCPC = bit(12);
inline constexpr uint32_t kC56RUN = bit(8);
inline constexpr uint32_t kFC14 = bit(5);
inline constexpr uint32_t kFC56 = bit(4);
inline constexpr uint32_t kFC14WAIT = bit(1);
inline constexpr uint32_t kForUser = kFC | kPMAE | kPMAO;
static_assert(disjoint(kCommon, kBHRBA, kEBE, kPMCC.mask(), kFCPC, kC56RUN, kPMAO, kFC14, kFC56,
                       kFC14WAIT, kFCH));
}  // namespace mmcr0

// What MMCR0[PMCC] lets user mode do.
enum class UserAccess : unsigned { kRead, kNone, kAllCounters, kFourCounters };

// POWER's PMC5 and PMC6, which have fixed events.
inline constexpr Mask kFixedCounters = bit(4) | bit(5);

namespace mmcr1 {
// The 970's event bus has four byte lanes. Each is fed by one of four multiplexers.
inline constexpr Field kTTM0SEL{63, 62};
inline constexpr Field kTTM1SEL{60, 59};
constexpr unsigned lsu1_lower_half(unsigned lane) { return 56 - lane; }
constexpr Field multiplexer_of(unsigned lane) { return {51 - 2 * lane, 50 - 2 * lane}; }

// POWER's first four counters have a unit each.
constexpr Field unit_of(unsigned counter) { return {63 - 4 * counter, 60 - 4 * counter}; }
}  // namespace mmcr1

namespace mmcr2 {
inline constexpr uint32_t kThresholdTimes32 = bit(31);  // On the G4.

// POWER has a field of these for each counter.
constexpr Field freezes_of(unsigned counter) { return {63 - 9 * counter, 55 - 9 * counter}; }
inline constexpr uint32_t kFCS = bit(8);
inline constexpr uint32_t kFCP = bit(7);
inline constexpr uint32_t kFCM1 = bit(5);
inline constexpr uint32_t kFCM0 = bit(4);
inline constexpr uint32_t kFCWAIT = bit(3);
inline constexpr uint32_t kFCH = bit(2);
static_assert(disjoint(kFCS, kFCP, kFCM1, kFCM0, kFCWAIT, kFCH));

constexpr uint64_t for_each_counter(uint32_t bits) {
  uint64_t all = 0;
  for (unsigned counter = 0; counter < 6; ++counter) {
    all |= freezes_of(counter).make(bits);
  }
  return all;
}
inline constexpr uint64_t kForUser = for_each_counter(kFCP);
}  // namespace mmcr2

// The 970's. It has the state that SIAR's instruction ran in, which POWER keeps in SIER.
namespace mmcra {
inline constexpr uint32_t kFC14 = bit(30);
inline constexpr uint32_t kFC58 = bit(29);
inline constexpr uint32_t kSIHV = bit(28);
inline constexpr uint32_t kSIPR = bit(27);
}  // namespace mmcra

namespace sier {
inline constexpr uint32_t kSIPR = bit(25);
inline constexpr uint32_t kSIHV = bit(24);
inline constexpr uint32_t kSIARValid = bit(22);
inline constexpr uint32_t kForUser = 0x7fffff;
}  // namespace sier

// The e500's global control, and the two local controls of each counter.
namespace pmgc0 {
inline constexpr uint32_t kFAC = bit(31);
inline constexpr uint32_t kPMIE = bit(30);
inline constexpr uint32_t kFCECE = bit(29);
inline constexpr Field kTBSEL{12, 11};
inline constexpr uint32_t kTBEE = bit(8);
static_assert(disjoint(kFAC, kPMIE, kFCECE, kTBSEL.mask(), kTBEE));
}  // namespace pmgc0

namespace pmlca {
inline constexpr uint32_t kFC = bit(31);
inline constexpr uint32_t kFCS = bit(30);
inline constexpr uint32_t kFCU = bit(29);
inline constexpr uint32_t kFCM1 = bit(28);
inline constexpr uint32_t kFCM0 = bit(27);
inline constexpr uint32_t kCE = bit(26);
inline constexpr Field kEvent{23, 16};
static_assert(disjoint(kFC, kFCS, kFCU, kFCM1, kFCM0, kCE, kEvent.mask()));
}  // namespace pmlca

namespace pmlcb {
inline constexpr Field kThresholdMultiplier{10, 8};
inline constexpr Field kThreshold{5, 0};
}  // namespace pmlcb

}  // namespace vpmu::ppc
