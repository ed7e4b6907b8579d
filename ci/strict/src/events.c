/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The events, and the models of a data cache and of a branch predictor. */
#include "qemu/osdep.h"
#include "system/cpu-timers.h"
#include "pmu.h"

#define CACHE_LINE_BITS 6
#define PC_WRITE_RETIRED 0x0c
#define CPU_CYCLES 0x11
#define CORTEX_A15 0xc0f

typedef enum PMUVersion { V2, V3, V3P1, V3P4 } PMUVersion;

static const struct {
    uint16_t number;
    PMUSource source;
    PMUVersion since;
} events[] = {
    { PMU_SW_INCR, SOURCE_NONE, V2 },
    { 0x03, SOURCE_REFILL, V2 },     /* L1D_CACHE_REFILL */
    { 0x04, SOURCE_ACCESS, V2 },     /* L1D_CACHE */
    { 0x08, SOURCE_CLOCK, V2 },      /* INST_RETIRED */
    { 0x0c, SOURCE_BRANCH, V2 },     /* PC_WRITE_RETIRED */
    { 0x10, SOURCE_MISPREDICT, V2 }, /* BR_MIS_PRED */
    { CPU_CYCLES, SOURCE_CLOCK, V2 },
    { 0x12, SOURCE_BRANCH, V2 }, /* BR_PRED */
    { 0x13, SOURCE_ACCESS, V2 }, /* MEM_ACCESS */
    { PMU_CHAIN, SOURCE_NONE, V3 },
    { 0x21, SOURCE_BRANCH, V3 },       /* BR_RETIRED */
    { 0x22, SOURCE_MISPREDICT, V3 },   /* BR_MIS_PRED_RETIRED */
    { 0x23, SOURCE_NONE, V3P1 },       /* STALL_FRONTEND */
    { 0x24, SOURCE_NONE, V3P1 },       /* STALL_BACKEND */
    { 0x3c, SOURCE_NONE, V3P4 },       /* STALL */
    { 0x40, SOURCE_READ, V2 },         /* L1D_CACHE_RD */
    { 0x41, SOURCE_WRITE, V2 },        /* L1D_CACHE_WR */
    { 0x42, SOURCE_READ_REFILL, V2 },  /* L1D_CACHE_REFILL_RD */
    { 0x43, SOURCE_WRITE_REFILL, V2 }, /* L1D_CACHE_REFILL_WR */
    { 0x76, SOURCE_BRANCH, V2 },       /* PC_WRITE_SPEC */
};

static PMUVersion version(StrictPMU *pmu)
{
    if (cpu_isar_feature(any_pmuv3p4, pmu->cpu)) {
        return V3P4;
    }
    if (cpu_isar_feature(any_pmuv3p1, pmu->cpu)) {
        return V3P1;
    }
    return pmu_is_v3(pmu) ? V3 : V2;
}

/* An index into events[], or -1 if this CPU lacks it. */
static int find(StrictPMU *pmu, unsigned event)
{
    if (event == PC_WRITE_RETIRED &&
        FIELD_EX64(pmu->cpu->midr, MIDR_EL1, PARTNUM) == CORTEX_A15) {
        return -1;
    }
    for (int i = 0; i < ARRAY_SIZE(events); i++) {
        if (events[i].number == event && events[i].since <= version(pmu) &&
            (icount_enabled() || events[i].source == SOURCE_NONE ||
             event == CPU_CYCLES)) {
            return i;
        }
    }
    return -1;
}

bool pmu_has_event(StrictPMU *pmu, unsigned event)
{
    return find(pmu, event) >= 0;
}

PMUSource pmu_event_source(StrictPMU *pmu, unsigned event)
{
    int i = find(pmu, event);

    return i < 0 ? SOURCE_NONE : events[i].source;
}

void pmu_model_attach(StrictPMU *pmu)
{
    CPUState *cs = CPU(pmu->cpu);
    uint32_t wanted = 0;
    uint32_t changed;

    if (!icount_enabled()) {
        return;
    }
    for (int source = SOURCE_BRANCH; source < SOURCE_COUNT; source++) {
        if (pmu->headroom[source] != PMU_NEVER) {
            wanted |=
                source < SOURCE_ACCESS ? CF_PMU_BRANCHES : CF_PMU_ACCESSES;
        }
    }
    changed = (cs->tcg_cflags ^ wanted) & (CF_PMU_BRANCHES | CF_PMU_ACCESSES);
    cs->tcg_cflags ^= changed;
    if (cs->cflags_next_tb != -1) {
        cs->cflags_next_tb ^= changed;
    }
}

/* The instruction is the last of its block, so the alarm rings after it. */
static void occur(StrictPMU *pmu, PMUSource source)
{
    if (++pmu->gathered[source] == pmu->headroom[source]) {
        pmu_clock_alarm(pmu, 0);
    }
}

/* Direct-mapped, and tagged by the virtual address and its guest. */
void pmu_model_access(StrictPMU *pmu, uint64_t address, bool is_store)
{
    uint64_t line = extract64(address, CACHE_LINE_BITS, 48);
    uint64_t owner = pmu->el < 2 ? 2 + pmu_vmid(pmu) : 1;
    uint64_t tag = owner << 48 | line;

    occur(pmu, SOURCE_ACCESS);
    occur(pmu, is_store ? SOURCE_WRITE : SOURCE_READ);
    if (pmu->cache[line % PMU_CACHE_LINES] != tag) {
        pmu->cache[line % PMU_CACHE_LINES] = tag;
        occur(pmu, SOURCE_REFILL);
        occur(pmu, is_store ? SOURCE_WRITE_REFILL : SOURCE_READ_REFILL);
    }
}

/* A branch is predicted to go where it went last. */
void pmu_model_branch(StrictPMU *pmu, unsigned site, uint32_t outcome)
{
    occur(pmu, SOURCE_BRANCH);
    if (pmu->outcomes[site] != outcome) {
        pmu->outcomes[site] = outcome;
        occur(pmu, SOURCE_MISPREDICT);
    }
}
