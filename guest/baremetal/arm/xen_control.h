// SPDX-License-Identifier: MIT
#pragma once

#include "arch.h"
#include "vpmu-control.h"

namespace guest {

inline long xen_control(xen_vpmu_op& op) {
  constexpr unsigned kXenpmuOp = 40;
  return arch::xen_hypercall(kXenpmuOp, XENPMU_vpmu_control, reinterpret_cast<uintptr_t>(&op), 0);
}

inline void xen_yield() {
  constexpr unsigned kSchedOp = 29;
  constexpr unsigned kYield = 0;
  arch::xen_hypercall(kSchedOp, kYield, 0, 0);
}

}  // namespace guest
