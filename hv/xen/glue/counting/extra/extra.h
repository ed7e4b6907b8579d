/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A guest's direct accesses to counters that the CPU lacks.
 *
 * PMEVCNTR<n>_EL0 and PMEVTYPER<n>_EL0 beyond the physical number do not trap:
 * they are UNDEFINED, in the guest, on a CPU that passes probe.S.  So
 * for a vCPU that has been given more counters than the CPU has, and for no
 * other, a hardware breakpoint sits on its kernel's synchronous vector.  If
 * such an access has caused the exception, Xen carries it out and returns past
 * it.  For any other, it steps over the breakpoint.
 *
 * Xen hides the debug registers from guests, so they are free.  The price of
 * routing debug exceptions to EL2 is that BRK and BKPT come here as well.
 */
#ifndef __ARM_VPMU_EXTRA_H__
#define __ARM_VPMU_EXTRA_H__

#include "../vcpu.h"

/* Whether every direct access to a counter from @counters on is UNDEFINED. */
bool vpmu_absent_undefined(unsigned int counters);

/* For the current vCPU. */
void vpmu_vector_follow(struct vcpu *v);
void vpmu_vector_load(const struct vcpu_vpmu *vpmu);
void vpmu_vector_unload(void);

#endif /* __ARM_VPMU_EXTRA_H__ */
