/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which counters count, where they overflow, and the interrupt line. */
#include "qemu/osdep.h"
#include "qemu/main-loop.h"
#include "hw/irq.h"
#include "hooks.h"
#include "pmu.h"

#define CYCLE_DIVIDER 64

uint32_t pmu_reserved(StrictPMU *pmu)
{
    CPUARMState *env = &pmu->cpu->env;
    uint32_t below = BIT(env->cp15.mdcr_el2 & MDCR_HPMN) - 1;

    return arm_feature(env, ARM_FEATURE_EL2)
               ? pmu_counter_mask(env) & ~below & ~BIT(PMU_CYCLE_COUNTER)
               : 0;
}

/* The counters for which a control is set, in PMCR or else in MDCR_EL2. */
static uint32_t controlled(StrictPMU *pmu, uint32_t pmcr, uint32_t mdcr)
{
    uint32_t reserved = pmu_reserved(pmu);

    return (pmu->control & pmcr ? ~reserved : 0) |
           (pmu->cpu->env.cp15.mdcr_el2 & mdcr ? reserved : 0);
}

uint32_t pmu_running(StrictPMU *pmu)
{
    return pmu->enables & controlled(pmu, PMCRE, MDCR_HPME);
}

static bool overflows_at_64_bits(StrictPMU *pmu, unsigned n)
{
    if (n == PMU_CYCLE_COUNTER) {
        return pmu->control & PMCRLC;
    }
    return cpu_isar_feature(any_pmuv3p5, pmu->cpu) &&
           controlled(pmu, PMCRLP, MDCR_HLP) & BIT(n);
}

static bool is_divided(StrictPMU *pmu, unsigned n)
{
    return n == PMU_CYCLE_COUNTER && (pmu->control & (PMCRD | PMCRLC)) == PMCRD;
}

uint64_t pmu_headroom(StrictPMU *pmu, unsigned n)
{
    uint64_t value = pmu->counter[n].value;
    uint64_t steps;

    if (overflows_at_64_bits(pmu, n)) {
        return value ? -value : PMU_NEVER;
    }
    steps = BIT_ULL(32) - (uint32_t)value;
    return is_divided(pmu, n) ? steps * CYCLE_DIVIDER - pmu->undivided : steps;
}

/* Returns the carry out of bit 31, if that is where the counter overflows. */
static uint64_t step(StrictPMU *pmu, unsigned n, uint64_t steps)
{
    uint64_t before = pmu->counter[n].value;
    bool is_long = overflows_at_64_bits(pmu, n);
    uint64_t carry = is_long ? 0 : ((uint32_t)before + steps) >> 32;

    pmu->counter[n].value += steps;
    if (carry || (is_long && pmu->counter[n].value < before)) {
        pmu->flags |= BIT(n);
    }
    return carry;
}

void pmu_add(StrictPMU *pmu, unsigned n, uint64_t events)
{
    uint64_t carry;

    if (is_divided(pmu, n)) {
        events += pmu->undivided;
        pmu->undivided = events % CYCLE_DIVIDER;
        events /= CYCLE_DIVIDER;
    }
    carry = step(pmu, n, events);
    if (carry && n % 2 == 0 && pmu_running(pmu) & BIT(n + 1) &&
        (pmu->counter[n + 1].type & PMXEVTYPER_EVTCOUNT) == PMU_CHAIN &&
        pmu_has_event(pmu, PMU_CHAIN)) {
        step(pmu, n + 1, carry);
    }
}

void pmu_catch_up(StrictPMU *pmu)
{
    pmu->gathered[SOURCE_CLOCK] = pmu_clock_advance(pmu);
    pmu->now += pmu->gathered[SOURCE_CLOCK];
    FOR_EACH_COUNTER (n, pmu->counting) {
        pmu_add(pmu, n, pmu->gathered[pmu->counter[n].source]);
    }
    memset(pmu->gathered, 0, sizeof(pmu->gathered));
    pmu_late_catch_up(pmu);
}

static bool is_prohibited(StrictPMU *pmu, unsigned n)
{
    CPUARMState *env = &pmu->cpu->env;
    uint64_t el2 = pmu->el == 2 ? env->cp15.mdcr_el2 : 0;
    bool secure = arm_is_secure(env);
    bool events = (secure && !(env->cp15.mdcr_el3 & MDCR_SPME)) ||
                  (el2 & MDCR_HPMD && !(pmu_reserved(pmu) & BIT(n)) &&
                   cpu_isar_feature(any_pmuv3p1, pmu->cpu));

    if (n != PMU_CYCLE_COUNTER) {
        return events;
    }
    return (events && pmu->control & PMCRDP) ||
           ((el2 & MDCR_HCCD || (secure && env->cp15.mdcr_el3 & MDCR_SCCD)) &&
            cpu_isar_feature(any_pmuv3p5, pmu->cpu));
}

static bool is_filtered(StrictPMU *pmu, unsigned n)
{
    CPUARMState *env = &pmu->cpu->env;
    uint32_t type = pmu->counter[n].type;
    uint32_t inverts = arm_is_secure(env) ? 0 : type;

    switch (pmu->el) {
    case 0:
        return !(type & PMXEVTYPER_U) != !(inverts & PMXEVTYPER_NSU);
    case 1:
        return !(type & PMXEVTYPER_P) != !(inverts & PMXEVTYPER_NSK);
    case 2:
        return !(type & PMXEVTYPER_NSH);
    default:
        return !(type & PMXEVTYPER_P) != !(is_a64(env) && type & PMXEVTYPER_M);
    }
}

/* Returns the ticks until it rises, if it skids. */
static uint64_t drive_line(StrictPMU *pmu)
{
    bool level =
        pmu->flags & pmu->interrupts & controlled(pmu, PMCRE, MDCR_HPME);

    if (level && !pmu->line) {
        if (pmu->line_at == PMU_NEVER) {
            pmu->line_at =
                pmu->now + g_rand_int_range(pmu->skid_random, 0,
                                            strict_options()->skid + 1);
        }
        /* It can't wait for instructions that will not come. */
        if (pmu->line_at > pmu->now && !CPU(pmu->cpu)->halted) {
            return pmu->line_at - pmu->now;
        }
    }
    pmu->line_at = PMU_NEVER;
    if (level != pmu->line) {
        pmu->line = level;
        qemu_set_irq(pmu->cpu->pmu_interrupt, level);
    }
    return PMU_NEVER;
}

void pmu_plan(StrictPMU *pmu)
{
    uint64_t alarm = MIN(drive_line(pmu), pmu_late_alarm(pmu));

    for (int source = 0; source < SOURCE_COUNT; source++) {
        pmu->headroom[source] = PMU_NEVER;
    }
    FOR_EACH_COUNTER (n, pmu->counting) {
        uint64_t *least = &pmu->headroom[pmu->counter[n].source];

        /* PMU_NEVER is kept for sources that nothing counts. */
        *least = MIN(*least, MIN(pmu_headroom(pmu, n), PMU_NEVER - 1));
    }
    pmu_clock_alarm(pmu, MIN(alarm, pmu->headroom[SOURCE_CLOCK]));
}

void pmu_apply(StrictPMU *pmu)
{
    int el_before = pmu->el;
    uint32_t counted = pmu->counting;

    pmu->el = arm_current_el(&pmu->cpu->env);
    pmu->counting = 0;
    FOR_EACH_COUNTER (n, pmu_running(pmu)) {
        if (!is_prohibited(pmu, n) && !is_filtered(pmu, n)) {
            pmu->counting |= BIT(n);
        }
    }
    if (pmu->el != el_before) {
        pmu_late_synchronize(pmu);
        pmu_late_launch(
            pmu, el_before < 2 && pmu->el == 2 ? counted & ~pmu->counting : 0);
    }
    pmu_plan(pmu);
    pmu_model_attach(pmu);
}

void strict_pmu_before_change(CPUState *cs)
{
    if (cpu_pmu(cs)) {
        pmu_catch_up(cpu_pmu(cs));
    }
}

void strict_pmu_after_change(CPUState *cs)
{
    if (cpu_pmu(cs)) {
        pmu_apply(cpu_pmu(cs));
    }
}

void strict_pmu_check_level(CPUState *cs)
{
    StrictPMU *pmu = cpu_pmu(cs);

    if (pmu && pmu->el != arm_current_el(cpu_env(cs))) {
        BQL_LOCK_GUARD();
        pmu_catch_up(pmu);
        pmu_apply(pmu);
    }
}
