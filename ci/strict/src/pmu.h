/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The strict emulator's PMU: see docs/contributing/strict-emulator.md.
 *
 * Events gather in their sources, and reach the counters when someone looks.
 * So a change to the PMU is: pmu_catch_up(), the change, pmu_apply().
 *
 * The BQL guards all of it. The exceptions are what only the CPU's own thread
 * uses, and the models, which exist only under icount and its single thread.
 */
#ifndef STRICT_PMU_H
#define STRICT_PMU_H

#include "cpu.h"
#include "internals.h"
#include "options.h"

#define PMU_CYCLE_COUNTER 31
#define PMU_COUNTERS 32
#define PMU_NEVER UINT64_MAX

#define PMU_SW_INCR 0x00
#define PMU_CHAIN 0x1e

#define PMU_CACHE_LINES 512
#define PMU_BRANCH_SITES 2048

/* Spare bits of a block's cflags: it reports to the models. */
#define CF_PMU_ACCESSES 0x00400000U
#define CF_PMU_BRANCHES 0x00800000U

#define FOR_EACH_COUNTER(n, mask)                                              \
    for (uint32_t rest_ = (mask), (n); ((n) = ctz32(rest_)) < PMU_COUNTERS;    \
         rest_ &= rest_ - 1)

typedef enum PMUSource {
    SOURCE_NONE,
    SOURCE_CLOCK,
    SOURCE_BRANCH,
    SOURCE_MISPREDICT,
    /* The rest come from loads and stores. */
    SOURCE_ACCESS,
    SOURCE_READ,
    SOURCE_WRITE,
    SOURCE_REFILL,
    SOURCE_READ_REFILL,
    SOURCE_WRITE_REFILL,
    SOURCE_COUNT
} PMUSource;

typedef struct PMUCounter {
    uint64_t value;
    uint32_t type;
    PMUSource source;
    uint32_t late;    /* Events that are still on their way. */
    uint64_t late_at; /* When the next of them lands. */
} PMUCounter;

typedef struct StrictPMU {
    ARMCPU *cpu;

    /* The registers. */
    uint32_t control; /* PMCR's writable bits. */
    uint32_t enables, interrupts, flags;
    uint32_t selected, user_enable; /* Own thread. */
    PMUCounter counter[PMU_COUNTERS];
    uint32_t undivided; /* Cycles that PMCR.D holds back. */

    int el;
    uint32_t counting;               /* Running, and counting at that level. */
    uint64_t headroom[SOURCE_COUNT]; /* Events until the next overflow. */
    uint64_t gathered[SOURCE_COUNT];

    bool line;
    uint64_t line_at; /* When a line that skids will rise. */

    /* The CPU's clock. */
    uint64_t now; /* As of the last pmu_catch_up(). */
    bool ticking;
    int64_t machine_time; /* At that moment. */
    int64_t withheld;     /* Of the CPU's icount budget. */
    QEMUTimer *timer;     /* Without icount. */

    uint64_t cache[PMU_CACHE_LINES];
    uint32_t outcomes[PMU_BRANCH_SITES];

    uint32_t late_counters;
    uint8_t late_vmid;

    GRand *reset_random, *skid_random, *late_random;
} StrictPMU;

/* System emulation has no other use for this field. */
static inline StrictPMU *cpu_pmu(CPUState *cs)
{
    return cs->opaque;
}

static inline bool pmu_is_v3(StrictPMU *pmu)
{
    return arm_feature(&pmu->cpu->env, ARM_FEATURE_V8);
}

static inline uint8_t pmu_vmid(StrictPMU *pmu)
{
    return extract64(pmu->cpu->env.cp15.vttbr_el2, 48, 8);
}

/* counters.c */
void pmu_catch_up(StrictPMU *pmu);
/* Drives the line, and sets the alarm for its next move. */
void pmu_plan(StrictPMU *pmu);
/* Decides which counters count, then plans. On the CPU's own thread. */
void pmu_apply(StrictPMU *pmu);
void pmu_add(StrictPMU *pmu, unsigned n, uint64_t events);
/* The event counters that MDCR_EL2.HPMN keeps for EL2. */
uint32_t pmu_reserved(StrictPMU *pmu);
/* The counters that are enabled, whatever their filters say. */
uint32_t pmu_running(StrictPMU *pmu);
/* The events after which a counter overflows, or PMU_NEVER. */
uint64_t pmu_headroom(StrictPMU *pmu, unsigned n);

/* clock.c */
void pmu_clock_init(StrictPMU *pmu);
/* The ticks since the last call. */
uint64_t pmu_clock_advance(StrictPMU *pmu);
/* Catch up and plan again after so many ticks, or sooner. */
void pmu_clock_alarm(StrictPMU *pmu, uint64_t ticks);

/* events.c */
PMUSource pmu_event_source(StrictPMU *pmu, unsigned event);
bool pmu_has_event(StrictPMU *pmu, unsigned event);
/* Makes translated code report to the models that the headroom names. */
void pmu_model_attach(StrictPMU *pmu);
void pmu_model_access(StrictPMU *pmu, uint64_t address, bool is_store);
void pmu_model_branch(StrictPMU *pmu, unsigned site, uint32_t outcome);

/* late.c */
void pmu_late_init(StrictPMU *pmu);
/* At a change of level: drops what is on its way, and aims at @counters. */
void pmu_late_launch(StrictPMU *pmu, uint32_t counters);
void pmu_late_catch_up(StrictPMU *pmu);
void pmu_late_before_access(StrictPMU *pmu);
void pmu_late_synchronize(StrictPMU *pmu);
void pmu_late_flush(StrictPMU *pmu, uint32_t counters);
/* The ticks until an event lands that may overflow its counter. */
uint64_t pmu_late_alarm(StrictPMU *pmu);

#endif
