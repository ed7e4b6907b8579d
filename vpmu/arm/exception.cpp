// SPDX-License-Identifier: MIT
// How the CPU would enter a guest's exception handler.
#include "arm/pstate.hpp"
#include "vpmu/arm-guest.h"

using namespace vpmu;
using namespace vpmu::arm::pstate;

namespace {

namespace sctlr {
constexpr uint64_t kSPINTMASK = uint64_t{1} << 62;
constexpr uint64_t kDSSBS64 = uint64_t{1} << 44;
constexpr uint64_t kDSSBS32 = bit(31);
constexpr uint64_t kTE = bit(30);
constexpr uint64_t kEE = bit(25);
constexpr uint64_t kSPAN = bit(23);
}  // namespace sctlr

constexpr Field kPfr1Nmi{39, 36};
constexpr Field kPfr1Mte{11, 8};
constexpr Field kPfr1Ssbs{7, 4};
constexpr Field kDfr1Ebep{51, 48};
constexpr Field kMmfr1Pan{23, 20};

constexpr uint64_t when(bool condition, uint64_t bits) { return condition ? bits : 0; }

bool controls(const vpmu_arm_interrupted& from, uint64_t bits) { return (from.sctlr & bits) != 0; }

uint64_t in_both_states(const vpmu_arm_interrupted& from) {
  return (from.pstate & (kNZCV | kDIT | kPAN)) |
         when(kMmfr1Pan.get(from.id_aa64mmfr1) != 0 && !controls(from, sctlr::kSPAN), kPAN);
}

}  // namespace

uint64_t vpmu_arm_handler_address(uint64_t vbar, uint64_t pstate) {
  const uint64_t table = vbar & ~ones(11);
  switch (kMode.get(pstate)) {
    case kEl1t:
      return table;
    case kEl1h:
      return table + 0x200;
    case kEl0:
      return table + 0x400;
    default:
      return table + 0x600;
  }
}

uint64_t vpmu_arm_handler_pstate(const vpmu_arm_interrupted* from) {
  const uint64_t pfr1 = from->id_aa64pfr1;
  return in_both_states(*from) | kEl1h | kDAIF |
         when(kPfr1Ssbs.get(pfr1) != 0 && controls(*from, sctlr::kDSSBS64), kSSBS64) |
         when(kPfr1Nmi.get(pfr1) != 0 && !controls(*from, sctlr::kSPINTMASK), kALLINT) |
         when(kPfr1Mte.get(pfr1) != 0, kTCO) | when(kDfr1Ebep.get(from->id_aa64dfr1) != 0, kPM);
}

uint64_t vpmu_arm_undefined_pstate32(const vpmu_arm_interrupted* from) {
  const uint64_t kept = from->pstate & ~(kMode.mask() | kIT | kSSBS32 | kE | kT);
  return kept | in_both_states(*from) | kUndefined | kI | when(controls(*from, sctlr::kTE), kT) |
         when(controls(*from, sctlr::kEE), kE) |
         when(kPfr1Ssbs.get(from->id_aa64pfr1) != 0 && controls(*from, sctlr::kDSSBS32), kSSBS32);
}

// AArch32 has J where SPSR_EL2 has DIT.
uint32_t vpmu_arm_saved_cpsr(uint64_t pstate) {
  constexpr uint64_t kOwnDIT = bit(21);
  return static_cast<uint32_t>((pstate & ~kDIT) | when((pstate & kDIT) != 0, kOwnDIT));
}

uint32_t vpmu_arm_counter_syndrome(uint32_t instruction) {
  // An MRS or MSR with op0 = 3, op1 = 3, CRn = 14 and CRm from 8, and its syndrome.
  constexpr uint32_t kMask = 0xffdff800;
  constexpr uint32_t kInstruction = 0xd51be800;
  constexpr uint32_t kSyndrome = 0x6230f800;
  // Each of the other fields, in the one and in the other: op2, Rt, CRm and the direction.
  constexpr Field kMoves[][2] = {
      {{7, 5}, {19, 17}}, {{4, 0}, {9, 5}}, {{11, 8}, {4, 1}}, {{21, 21}, {0, 0}}};

  if ((instruction & kMask) != kInstruction) {
    return 0;
  }
  uint64_t syndrome = kSyndrome;
  for (const auto& [from, to] : kMoves) {
    syndrome |= to.make(from.get(instruction));
  }
  return static_cast<uint32_t>(syndrome);
}
