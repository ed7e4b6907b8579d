/* SPDX-License-Identifier: MIT */
/* Shortcuts for an Arm port that counts every instruction.  A port is complete without them. */
#ifndef VPMU_ARM_FAST_H
#define VPMU_ARM_FAST_H

#include "arm.h"

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Whether a vCPU that is not loaded has nothing to count or to signal.  The port
 * may then run it as it is, and load it before its next trapped access.
 */
bool vpmu_arm_vcpu_dormant(const struct vpmu_vcpu* vcpu);

/* vpmu_arm_sysreg() without `user`, for an access from EL1. */
VPMU_MUST_CHECK unsigned vpmu_arm_sysreg_el1(struct vpmu_vcpu* vcpu, uint32_t syndrome,
                                             uint64_t* value);

/*
 * Takes the loaded vCPU's overflows and returns its work, or VPMU_ARM_NOT_PMU if it
 * has none.  A port may try this on any interrupt, before it asks the controller.
 */
VPMU_MUST_CHECK unsigned vpmu_arm_overflow(struct vpmu_vcpu* vcpu);

#ifdef __cplusplus
}
#endif

#endif /* VPMU_ARM_FAST_H */
