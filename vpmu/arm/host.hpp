// SPDX-License-Identifier: MIT
// Finds out what the host's PMU has, and decides what of that guests are shown.
#pragma once

#include "arm/bank.hpp"
#include "arm/identity.hpp"
#include "core/policy.hpp"

namespace vpmu::arm {

constexpr bool is_v2(const vpmu_arm_host& host) { return host.guest_version == version::kV2; }

// Which of D, DP and LC exist depends on AArch32, EL3 and the version; the register itself tells.
inline void probe_control(vpmu_arm_host& host) {
  vpmu_port_write(VPMU_ARM_PMCR, pmcr::kD | pmcr::kDP);
  vpmu_port_barrier();
  const auto control = static_cast<uint32_t>(vpmu_port_read(VPMU_ARM_PMCR));
  vpmu_port_write(VPMU_ARM_PMCR, 0);

  host.counters = static_cast<uint8_t>(pmcr::kN.get(control));
  host.pmcr_fixed = control & (pmcr::kIdentity.mask() | pmcr::kLC);
  host.pmcr_kept = pmcr::kE | (is_v2(host) ? 0 : pmcr::kLC) | (control & (pmcr::kD | pmcr::kDP)) |
                   (host.guest_version >= version::kV3p5 ? pmcr::kLP : 0);
}

inline vpmu_status probe(const vpmu_arm_core& core, vpmu_arm_host& host) {
  if (core.pmu_version == 0 || core.pmu_version == version::kImplementationDefined) {
    return VPMU_ERROR_NO_PMU;
  }
  Bank::turn_off();
  host = {};
  host.core = core;
  host.guest_version = core.pmu_version < version::kV3p5 ? core.pmu_version : version::kV3p5;
  probe_control(host);

  const bool extended = host.guest_version >= version::kV3p1;
  host.max_event = extended ? 0xffff : is_v2(host) ? 0xff : 0x3ff;
  const uint32_t with_el3 = type::kNSK | type::kNSU | (is_v2(host) ? 0 : type::kM);
  host.type_kept =
      host.max_event | type::kP | type::kU | type::kNSH | (core.has_el3 ? with_el3 : 0);

  const uint64_t listed = ones(extended ? 64 : 32);
  host.pmceid[0] = (vpmu_port_read(VPMU_ARM_PMCEID0) & listed & pmceid::kServed[0]) |
                   bit(event::kSoftwareIncrement) | bit(event::kChain);
  host.pmceid[1] = vpmu_port_read(VPMU_ARM_PMCEID1) & listed & pmceid::kServed[1];
  host.pmmir =
      host.guest_version >= version::kV3p4 ? vpmu_port_read(VPMU_ARM_PMMIR) & pmmir::kServed : 0;
  return VPMU_OK;
}

// Events beyond the common ones mean different things on different parts, so those must match.
constexpr bool same_pmu(const vpmu_arm_host& a, const vpmu_arm_host& b) {
  constexpr uint32_t kImplementerAndPart = 0xff00fff0;
  return ((a.core.midr ^ b.core.midr) & kImplementerAndPart) == 0 && a.counters == b.counters &&
         a.guest_version == b.guest_version && a.pmceid[0] == b.pmceid[0] &&
         a.pmceid[1] == b.pmceid[1];
}

// Whether the hardware can count it. Nothing tells which of its own events a CPU has.
constexpr bool has_event(const vpmu_arm_host& host, uint32_t number) {
  if (number == event::kSoftwareIncrement || number == event::kChain || number > host.max_event) {
    return false;
  }
  const unsigned place = number & ~event::kExtendedCommon;
  const unsigned half = place == number ? 0 : 32;
  return place >= 64 || ((host.pmceid[place / 32] >> (half + place % 32)) & 1) != 0;
}

constexpr PolicyLimits limits(const vpmu_arm_host& host) {
  return {.virtual_counters = kMaxEventCounters,
          .physical_counters = host.counters,
          .max_event = host.max_event};
}

// The counters of a PMU with this many event counters.
constexpr Mask counter_mask(unsigned event_counters) {
  return (bit(event_counters) - 1) | bit(kCycleCounter);
}

}  // namespace vpmu::arm
