/* SPDX-License-Identifier: GPL-2.0-only */
/* The host's PMU, as cpus.c has found it. */
#ifndef __ARM_VPMU_HOST_H__
#define __ARM_VPMU_HOST_H__

#include <xen/err.h>
#include <xen/percpu.h>
#include <xen/sched.h>
#include <xen/timer.h>

#include <asm/vgic.h>
#include <asm/vpmu.h>

#include <public/arch-arm/vpmu-control.h>

#define VPMU_HOST_DEFINES_TYPES
#include <vpmu/arm-control.h>
#include <vpmu/vpmu.h>

extern struct vpmu_arm_service vpmu_service;
/* NULL if there is no virtual PMU, and vpmu_absence then says why. */
#define vpmu_host (vpmu_service.host)
extern const char *vpmu_absence;
/* See XEN_VPMU_FEATURE_IGNORES_ABSENT. */
extern bool vpmu_ignores_absent;

/* Every CPU has one, or none has. */
DECLARE_PER_CPU(struct vpmu_cpu *, vpmu_cpu);

/* A value of MDCR_EL2 or HDCR, with its HPMN field replaced. */
#define MDCR_WITH_HPMN(mdcr, counters) (((mdcr) & ~0x1fUL) | (counters))

/* 32-bit Xen has no such option to leave out. */
#define VPMU_LACKS_DIRECT                                                      \
    (IS_ENABLED(CONFIG_ARM_64) && !IS_ENABLED(CONFIG_VPMU_DIRECT))

/* device-tree.c.  Each logical CPU's overflow interrupt; 0 for none. */
extern unsigned int vpmu_irqs[NR_CPUS];
/* Fills that, and returns NULL or why the interrupt cannot be used. */
const char *vpmu_irq_find(uint32_t midr);
void vpmu_irq_claim_nodes(void);

#endif /* __ARM_VPMU_HOST_H__ */
