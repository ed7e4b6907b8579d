/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A guest's events that reach their counters while the hypervisor runs. */
#include "qemu/osdep.h"
#include "pmu.h"
#include "cpregs.h"

/* Gaps of every scale, from a fast path to a world switch. */
#define LONGEST_GAP_BITS 14
/* The gap before an access is the one that matters, however short it is. */
#define ACCESSES_PER_EVENT 16

/* For the whole machine, by VMID. */
static uint64_t landed[UINT8_MAX + 1];

static uint32_t below(StrictPMU *pmu, int limit)
{
    return g_rand_int_range(pmu->late_random, 0, limit);
}

static uint64_t gap(StrictPMU *pmu)
{
    return 1 + below(pmu, 1 << below(pmu, LONGEST_GAP_BITS + 1));
}

static void land(StrictPMU *pmu, unsigned n)
{
    PMUCounter *counter = &pmu->counter[n];

    landed[pmu->late_vmid]++;
    pmu_add(pmu, n, 1);
    counter->late_at += gap(pmu);
    if (--counter->late == 0) {
        pmu->late_counters &= ~BIT(n);
    }
}

void pmu_late_launch(StrictPMU *pmu, uint32_t counters)
{
    int most = strict_options()->late_events;

    pmu->late_counters = 0;
    pmu->late_vmid = pmu_vmid(pmu);
    FOR_EACH_COUNTER (n, most ? counters : 0) {
        PMUCounter *counter = &pmu->counter[n];
        unsigned event = counter->type & PMXEVTYPER_EVTCOUNT;

        if (n == PMU_CYCLE_COUNTER ||
            (event != PMU_SW_INCR && event != PMU_CHAIN)) {
            counter->late = below(pmu, most + 1);
            counter->late_at = pmu->now + gap(pmu);
            pmu->late_counters |= counter->late ? BIT(n) : 0;
        }
    }
}

void pmu_late_catch_up(StrictPMU *pmu)
{
    FOR_EACH_COUNTER (n, pmu->late_counters) {
        while (pmu->counter[n].late && pmu->counter[n].late_at <= pmu->now) {
            land(pmu, n);
        }
    }
}

void pmu_late_before_access(StrictPMU *pmu)
{
    FOR_EACH_COUNTER (n, pmu->late_counters) {
        if (below(pmu, ACCESSES_PER_EVENT) == 0) {
            land(pmu, n);
        }
    }
}

void pmu_late_flush(StrictPMU *pmu, uint32_t counters)
{
    FOR_EACH_COUNTER (n, pmu->late_counters & counters) {
        while (pmu->counter[n].late) {
            land(pmu, n);
        }
    }
}

/* A counter that was told to stop has stopped only now. */
void pmu_late_synchronize(StrictPMU *pmu)
{
    pmu_late_flush(pmu, ~pmu_running(pmu));
}

uint64_t pmu_late_alarm(StrictPMU *pmu)
{
    uint64_t ticks = PMU_NEVER;

    FOR_EACH_COUNTER (n, pmu->late_counters) {
        if (pmu_headroom(pmu, n) <= pmu->counter[n].late) {
            ticks = MIN(ticks, pmu->counter[n].late_at - pmu->now);
        }
    }
    return ticks;
}

static uint64_t landed_read(CPUARMState *env, const ARMCPRegInfo *ri)
{
    return landed[pmu_vmid(ri->opaque)];
}

/* No core has this register, and no hypervisor can trap it in AArch64. */
void pmu_late_init(StrictPMU *pmu)
{
    ARMCPRegInfo reg = {
        .name = "LATE_EVENTS",
        .state = ARM_CP_STATE_BOTH,
        .opc0 = 3,
        .opc1 = 3,
        .crn = 13,
        .crm = 15,
        .access = PL1_R,
        .type = ARM_CP_IO | ARM_CP_NO_RAW,
        .readfn = landed_read,
        .opaque = pmu,
    };

    if (strict_options()->late_events) {
        define_one_arm_cp_reg(pmu->cpu, &reg);
    }
}
