/* SPDX-License-Identifier: GPL-2.0-only */
/* What the rest of the glue sees of the profiler. */
#ifndef __ARM_VPMU_PROFILER_H__
#define __ARM_VPMU_PROFILER_H__

#include "../host.h"

void vpmu_profiler_init(void);
int vpmu_profiler_command(struct xen_vpmu_op *op);
/* @found is a set of VPMU_INTERRUPT_*.  Interrupts are masked. */
void vpmu_profiler_interrupt(unsigned int found,
                             const struct cpu_user_regs *regs);

#endif /* __ARM_VPMU_PROFILER_H__ */
