/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The library's access to the hardware.  This is compiled into the library as
 * C++, so it cannot use Xen's headers.
 */
#ifndef __ARM_VPMU_PORT_H__
#define __ARM_VPMU_PORT_H__

#include <vpmu/arm-accessors.h>

VPMU_PORT_INLINE uint64_t vpmu_port_now(void)
{
    return vpmu_arm_physical_count();
}

/*
 * The EL1 physical timer.  Xen keeps guests from it and has no use for it,
 * while Xen's own timers run too late, in a softirq, to see what was
 * interrupted.
 */
VPMU_PORT_INLINE void vpmu_port_set_timer(uint64_t deadline)
{
    vpmu_arm_set_physical_timer(deadline);
}

#endif /* __ARM_VPMU_PORT_H__ */
