// SPDX-License-Identifier: MIT
// Assertions through the port, whose hooks <vpmu/port.h> describes. They are on if VPMU_ASSERTIONS
// is defined, by the compiler's options or by vpmu-port.h. Otherwise they leave no code or state.
//
// They are for a port's mistakes. Nothing that a guest does on a correct port may trip one.
#pragma once

#include "vpmu-port.h"

namespace vpmu {

#ifdef VPMU_ASSERTIONS

inline constexpr bool kAssertions = true;

template <class State>
using ForAssertions = State;

// `call` is the C function that the port called.
inline void require(bool holds, const char* call, const char* problem) {
  if (!holds) [[unlikely]] {
    vpmu_port_assertion_failed(call, problem);
  }
}

inline uint64_t cpu_id() { return vpmu_port_cpu_id(); }
inline bool interrupts_masked() { return vpmu_port_interrupts_masked(); }

#else

inline constexpr bool kAssertions = false;

template <class State>
struct ForAssertions {};

inline void require(bool, const char*, const char*) {}
inline uint64_t cpu_id() { return 0; }
inline bool interrupts_masked() { return true; }

#endif

}  // namespace vpmu
