// SPDX-License-Identifier: MIT
// What calls return. The C API packs these into one `unsigned`; inside, each has its own type.
#pragma once

#include "vpmu/measuring.h"

namespace vpmu {

// What the port has to do for a vCPU: any set of these.
enum class [[nodiscard]] Work : unsigned{
    kNone = 0,
    kLine = VPMU_WORK_LINE,
    kTimer = VPMU_WORK_TIMER,
};

// What it has to do for the host itself after an interrupt: any set of these.
enum class [[nodiscard]] HostWork : unsigned{
    kNone = 0,
    kMaskInterrupt = VPMU_INTERRUPT_STUCK,
    kRecordSample = VPMU_INTERRUPT_SAMPLE,
    kStopAlarm = VPMU_INTERRUPT_ALARM,
};

constexpr unsigned to_c(Work work) { return static_cast<unsigned>(work); }
constexpr unsigned to_c(HostWork work) { return static_cast<unsigned>(work); }

constexpr Work operator|(Work a, Work b) { return Work{to_c(a) | to_c(b)}; }
constexpr HostWork operator|(HostWork a, HostWork b) { return HostWork{to_c(a) | to_c(b)}; }

// What became of a trapped access: it was carried out and left work, or it was refused and changed
// nothing. `Refusal` is an architecture's enumeration of its VPMU_*_NOT_DONE bits.
template <class Refusal>
class [[nodiscard]] Outcome {
 public:
  constexpr Outcome(Work work) : bits_(to_c(work)) {}
  constexpr Outcome(Refusal refusal) : bits_(static_cast<unsigned>(refusal)) {}

  friend constexpr unsigned to_c(Outcome outcome) { return outcome.bits_; }

 private:
  unsigned bits_;
};

}  // namespace vpmu
