/* SPDX-License-Identifier: GPL-2.0-or-later */
/* For the builds that have no virtual performance counters. */
#include "qemu/osdep.h"
#include "system/vpmu.h"

bool vpmu_enabled;
bool vpmu_counting;

void vpmu_cpu_reset(CPUState *cpu)
{
    g_assert_not_reached();
}

void vpmu_catch_up(CPUState *cpu)
{
    g_assert_not_reached();
}

void vpmu_ppc_take_interrupt(CPUState *cpu)
{
    g_assert_not_reached();
}

int vpmu_cpu_exec(CPUState *cpu, int64_t budget)
{
    g_assert_not_reached();
}
