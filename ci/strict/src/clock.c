/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A clock for each CPU. Under icount it ticks with that CPU's instructions.
 * Otherwise it ticks each nanosecond in which the CPU is not halted.
 */
#include "qemu/osdep.h"
#include "qemu/main-loop.h"
#include "qemu/timer.h"
#include "system/cpu-timers.h"
#include "hooks.h"
#include "pmu.h"

uint64_t pmu_clock_advance(StrictPMU *pmu)
{
    int64_t before = pmu->machine_time;

    pmu->machine_time = icount_enabled()
                            ? icount_get_raw()
                            : qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL);
    return pmu->ticking ? pmu->machine_time - before : 0;
}

/*
 * A timer would also count the other CPUs' instructions. So the CPU is given
 * only a part of its budget, and the rest when that has expired.
 */
static void withhold_budget(StrictPMU *pmu, int64_t most)
{
    CPUState *cs = CPU(pmu->cpu);
    int64_t had = cs->neg.icount_decr.u16.low + cs->icount_extra;
    int64_t given = MIN(had + pmu->withheld, most);

    pmu->withheld += had - given;
    cs->icount_budget -= had - given;
    cs->neg.icount_decr.u16.low = MIN(given, UINT16_MAX);
    cs->icount_extra = given - cs->neg.icount_decr.u16.low;
}

void pmu_clock_alarm(StrictPMU *pmu, uint64_t ticks)
{
    int64_t bounded = (int64_t)MIN(ticks, INT64_MAX / 2);

    if (!pmu->ticking) {
        return;
    }
    if (icount_enabled()) {
        withhold_budget(pmu, bounded);
    } else if (ticks != PMU_NEVER) {
        timer_mod_anticipate_ns(pmu->timer, pmu->machine_time + bounded);
    }
}

static void ring(void *opaque)
{
    BQL_LOCK_GUARD();
    pmu_catch_up(opaque);
    pmu_plan(opaque);
}

void pmu_clock_init(StrictPMU *pmu)
{
    pmu->timer = timer_new_ns(QEMU_CLOCK_VIRTUAL, ring, pmu);
}

static void set_ticking(StrictPMU *pmu, bool ticking)
{
    BQL_LOCK_GUARD();
    pmu_catch_up(pmu);
    pmu->ticking = ticking;
    pmu->withheld = 0;
    pmu_apply(pmu);
}

void strict_pmu_exec_enter(CPUState *cs)
{
    if (cpu_pmu(cs) && !cpu_pmu(cs)->ticking) {
        set_ticking(cpu_pmu(cs), true);
    }
}

void strict_pmu_exec_exit(CPUState *cs)
{
    if (cpu_pmu(cs) && (icount_enabled() || cs->halted)) {
        set_ticking(cpu_pmu(cs), false);
    }
}

void strict_pmu_icount_expired(CPUState *cs)
{
    if (cpu_pmu(cs)) {
        ring(cpu_pmu(cs));
    }
}
