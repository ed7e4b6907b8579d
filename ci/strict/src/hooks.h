/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the rest of QEMU calls. Each does nothing for a CPU without a PMU. */
#ifndef STRICT_HOOKS_H
#define STRICT_HOOKS_H

/* Defines the PMU's registers, in place of QEMU's own. */
void strict_pmu_realize(CPUState *cs);
void strict_pmu_reset(CPUState *cs);
/* Around a change of MDCR, with the BQL held. */
void strict_pmu_before_change(CPUState *cs);
void strict_pmu_after_change(CPUState *cs);
/* After anything that may have changed the exception level. */
void strict_pmu_check_level(CPUState *cs);

/* From the execution loop, without the BQL. */
void strict_pmu_exec_enter(CPUState *cs);
void strict_pmu_exec_exit(CPUState *cs);
void strict_pmu_icount_expired(CPUState *cs);

#endif
