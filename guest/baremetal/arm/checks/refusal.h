// SPDX-License-Identifier: MIT
// An access for which a hypervisor has to raise the exception itself.
#pragma once

#include "pmu.h"

namespace guest {

// It is UNDEFINED at `level`. Where an absent counter reads as zero, as it may, the CPU refuses
// another access unaided. Changes PMUSERENR and PMSELR.
inline arch::Access undefined_access(Level level) {
  write(kPmuserenr, userenr::kAll);
  write(kPmselr, kCycleIndex - 1);
  const bool reads = pmu::try_read(level, kPmxevtyper).result == arch::Result::kDone;
  const Reg reg = reads ? kPmswinc : kPmxevtyper;
  return {arch::op1_of(level, reg), reg, true};
}

}  // namespace guest
