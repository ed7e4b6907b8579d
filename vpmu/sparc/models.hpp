// SPDX-License-Identifier: MIT
// What differs between the CPUs: the layout of PCR, the events, and the sun4v services.
#pragma once

#include "core/bits.hpp"
#include "vpmu/vpmu.h"

namespace vpmu::sparc {

namespace pcr {
inline constexpr uint64_t kPriv = 1 << 0;
inline constexpr uint64_t kSupervisor = 1 << 1;
inline constexpr uint64_t kUser = 1 << 2;
// Niagara-2's bit 3 traces the hypervisor. A guest may not, so here it is always zero.
}  // namespace pcr

// One half of PIC. The masks are of PCR, and 0 where the CPU has no such bits.
struct Half {
  uint64_t selector;
  unsigned (*event)(unsigned selector);
  uint64_t overflow = 0;
  uint64_t trap_on_overflow = 0;  // Without one, every overflow interrupts.
  uint64_t hold_overflow = 0;     // Write-only: this write leaves `overflow` alone.

  constexpr uint64_t kept() const { return selector | overflow | trap_on_overflow; }

  constexpr unsigned event_in(uint64_t pcr) const {
    return event(selector != 0 ? (pcr & selector) >> lowest(static_cast<Mask>(selector)) : 0);
  }
};

// The hypervisor's calls for a CPU's performance registers.
struct Services {
  unsigned getperf = 0;
  unsigned setperf = 0;
  unsigned registers = 0;
  bool first_is_pcr = false;  // All others count the memory or bus traffic of the whole chip.
};

struct Model : vpmu_sparc_model {
  uint8_t id;  // In snapshots.
  Half halves[VPMU_SPARC_COUNTERS];
  Services services = {};

  constexpr uint64_t kept() const {
    return pcr::kPriv | pcr::kSupervisor | pcr::kUser | halves[0].kept() | halves[1].kept();
  }
};

namespace events {
constexpr unsigned unsupported(unsigned selector) { return VPMU_EVENT_UNSUPPORTED | selector; }
constexpr unsigned instructions(unsigned) { return VPMU_EVENT_INSTRUCTIONS; }

constexpr unsigned ultra3(unsigned selector) {
  return selector == 0   ? VPMU_EVENT_CYCLES
         : selector == 1 ? VPMU_EVENT_INSTRUCTIONS
                         : unsupported(selector);
}

// The selector is a group and a mask. Group 2's mask chooses classes of instructions, and the
// bank can count only all of them. Taken branches, bit 1, are among the branches of bit 0.
constexpr unsigned niagara2(unsigned selector) {
  return (selector | 2) == 0x2ff ? VPMU_EVENT_INSTRUCTIONS : unsupported(selector);
}
}  // namespace events

inline constexpr Model kUltra3{
    {"UltraSPARC-III", 0},
    1,
    {{Field{9, 4}.mask(), events::ultra3}, {Field{16, 11}.mask(), events::ultra3}},
};

inline constexpr Model kNiagara1{
    {"Niagara-1", 0x200},
    2,
    {{.selector = Field{6, 4}.mask(), .event = events::unsupported, .overflow = bit(8)},
     {.selector = 0, .event = events::instructions, .overflow = bit(9)}},
    {.getperf = 0x100, .setperf = 0x101, .registers = 10},
};

inline constexpr Model kNiagara2{
    {"Niagara-2", 0x202},
    3,
    {{.selector = Field{17, 6}.mask(),
      .event = events::niagara2,
      .overflow = bit(18),
      .trap_on_overflow = bit(4),
      .hold_overflow = Field{62, 62}.mask()},
     {.selector = Field{30, 19}.mask(),
      .event = events::niagara2,
      .overflow = bit(31),
      .trap_on_overflow = bit(5),
      .hold_overflow = Field{63, 63}.mask()}},
    {.getperf = 0x104, .setperf = 0x105, .registers = 9, .first_is_pcr = true},
};

constexpr bool is_well_formed(const Model& model) {
  return disjoint(pcr::kPriv, pcr::kSupervisor, pcr::kUser, model.halves[0].kept(),
                  model.halves[1].kept());
}
static_assert(is_well_formed(kUltra3) && is_well_formed(kNiagara1) && is_well_formed(kNiagara2));

constexpr const Model* find_model(uint64_t version) {
  constexpr Field kMakerAndImplementation{63, 32};
  switch (kMakerAndImplementation.get(version)) {
    case 0x003e0014:
    case 0x003e0015:  // UltraSPARC-III+, which differs only in events that are not counted here.
      return &kUltra3;
    case 0x003e0023:
      return &kNiagara1;
    case 0x003e0024:
      return &kNiagara2;
    default:
      return nullptr;
  }
}

}  // namespace vpmu::sparc
