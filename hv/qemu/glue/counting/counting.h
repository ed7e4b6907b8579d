/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The guest's own counters. */
#ifndef VPMU_GLUE_COUNTING_H
#define VPMU_GLUE_COUNTING_H

#include "../host.h"

/* ppc.c or sparc.c.  @wanted is the device's "model" property, or NULL. */
bool vpmu_target_probe(CPUState *cs, const char *wanted, Error **errp);
enum vpmu_status vpmu_target_init_vcpu(struct vpmu_vcpu *pmu,
                                       const struct vpmu_policy *policy);

/* vcpu.c */

/* Brings the interrupt of a vCPU that is not running into line with its PMU. */
void vpmu_settle(CPUState *cs);
/* The callback of VpmuVcpu's timer. */
void vpmu_wake(void *opaque);

/*
 * A helper calls the library between these two, on the last instruction of a
 * translation block.  @work is what the library returned; its other bits are
 * ignored.
 */
struct vpmu_vcpu *vpmu_trap_begin(CPUState *cs);
void vpmu_trap_end(CPUState *cs, unsigned work);

/* grace.c */

/* Whether @cs may be in its overflow handler. */
bool vpmu_in_handler(CPUState *cs);
/* Returns false if @cs must pass over its turn, and may shorten the turn. */
bool vpmu_grace_admit(CPUState *cs, int64_t *budget);
void vpmu_grace_end_turn(CPUState *cs);

/* policy.c */

extern struct vpmu_guest vpmu_guest;

void vpmu_policy_init(void);
bool vpmu_assign(const VpmuPolicy *wanted, Error **errp);

#endif /* VPMU_GLUE_COUNTING_H */
