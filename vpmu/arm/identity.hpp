// SPDX-License-Identifier: MIT
// What guests are shown of the ID and feature registers. Each is built from the fields that are
// listed here, so whatever a newer core adds reads as zero, which means absent.
#pragma once

#include "arm/layout.hpp"

namespace vpmu::arm {

// Self-hosted debug is the port's to serve, so its fields pass through.
namespace id_aa64dfr0 {
constexpr Field kMtpmu{51, 48};
constexpr Field kDoubleLock{39, 36};
constexpr Field kCtxCmps{31, 28};
constexpr Field kWrps{23, 20};
constexpr Field kBrps{15, 12};
constexpr Field kPmuVer{11, 8};
constexpr Field kDebugVer{3, 0};
constexpr uint64_t kDebug =
    kDoubleLock.mask() | kCtxCmps.mask() | kWrps.mask() | kBrps.mask() | kDebugVer.mask();
}  // namespace id_aa64dfr0

namespace id_dfr0 {
constexpr Field kPerfMon{27, 24};
constexpr Field kMProfDbg{23, 20};
constexpr Field kMMapDbg{11, 8};
constexpr Field kCopSDbg{7, 4};
constexpr Field kCopDbg{3, 0};
constexpr uint64_t kDebug = kMProfDbg.mask() | kMMapDbg.mask() | kCopSDbg.mask() | kCopDbg.mask();
constexpr unsigned kV3 = 3;  // The other versions are numbered as in PMUVer.
}  // namespace id_dfr0

namespace id_dfr1 {
constexpr Field kMtpmu{3, 0};
}  // namespace id_dfr1

// These only say how to scale counts.
namespace pmmir {
constexpr Field kBusWidth{19, 16};
constexpr Field kBusSlots{15, 8};
constexpr Field kSlots{7, 0};
constexpr uint64_t kServed = kBusWidth.mask() | kBusSlots.mask() | kSlots.mask();
}  // namespace pmmir

// The high halves of PMCEID0 and PMCEID1 list events from 0x4000 on. Those that are left out are
// undefined, or belong to statistical profiling, trace, or the physical counters' overflows.
namespace pmceid {
constexpr uint64_t extended(unsigned first, unsigned last) {
  return Field{32 + last % 32, 32 + first % 32}.mask();
}
constexpr uint64_t kCommon = ones(32);
constexpr uint64_t kServed[] = {kCommon | extended(0x4004, 0x4006) | extended(0x4009, 0x400b),
                                kCommon | extended(0x4020, 0x4022) | extended(0x4024, 0x4026)};
}  // namespace pmceid

// Counting a sibling thread would show another guest's events.
constexpr uint64_t without_mtpmu(Field mtpmu, uint64_t value) {
  constexpr unsigned kDenied = 15;  // Unlike 0, it also says that PMEVTYPER<n>.MT is RES0.
  return mtpmu.make(mtpmu.get(value) != 0 ? kDenied : 0);
}

constexpr uint64_t guest_id_aa64dfr0(const vpmu_arm_host& host, uint64_t value) {
  using namespace id_aa64dfr0;
  return (value & kDebug) | kPmuVer.make(host.guest_version) | without_mtpmu(kMtpmu, value);
}

// None of its features is served: the instruction counter, system PMUs, further breakpoints.
constexpr uint64_t kGuestIdAa64dfr1 = 0;

constexpr uint32_t guest_id_dfr0(const vpmu_arm_host& host, uint32_t value) {
  using namespace id_dfr0;
  const bool has_aarch32 = kPerfMon.get(value) != 0;
  const unsigned perfmon = host.guest_version == version::kV3 ? kV3 : host.guest_version;
  return static_cast<uint32_t>((value & kDebug) | kPerfMon.make(has_aarch32 ? perfmon : 0));
}

constexpr uint32_t guest_id_dfr1(uint32_t value) {
  return static_cast<uint32_t>(without_mtpmu(id_dfr1::kMtpmu, value));
}

}  // namespace vpmu::arm
