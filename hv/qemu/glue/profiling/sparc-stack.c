/* SPDX-License-Identifier: GPL-2.0-or-later */
/* SPARC: finds a guest's register windows and memory, for a call chain. */
#include "qemu/osdep.h"
#include "cpu.h"
#include "profiling.h"

uint32_t vpmu_target_address_space(CPUState *cs)
{
    CPUSPARCState *env = cpu_env(cs);

    return env->tl > 0 ? 0 : env->dmmu.mmu_primary_context & MMU_CONTEXT_MASK;
}

/* QEMU's own lookup for debuggers would change the guest's fault registers. */
static hwaddr translate(CPUState *cs, vaddr page)
{
    CPUSPARCState *env = cpu_env(cs);
    struct vpmu_sparc_mmu mmu = {
        .dtlb = (const uint64_t *)env->dtlb,
        .itlb = (const uint64_t *)env->itlb,
        .context = vpmu_target_address_space(cs),
        .tsb = env->dmmu.tsb,
        .ram = cpu_has_hypervisor(env) ? NULL : vpmu_physical_ram,
        .guest = cs,
    };

    if (!(env->lsu & DMMU_E) || cpu_hypervisor_mode(env)) {
        return page;
    }
    return vpmu_sparc_translate(&mmu, page);
}

/* A window's ins are the next one's outs, unless cpu_set_cwp() moved them. */
static struct vpmu_sparc_window live_window(CPUSPARCState *env, unsigned depth)
{
    size_t next = (env->cwp + depth + 1) % env->nwindows;
    const target_ulong *ins =
        depth == 0 ? &env->regwptr[WREG_I0] : &env->regbase[next * 16];

    return (struct vpmu_sparc_window){ .i6 = ins[6], .i7 = ins[7] };
}

unsigned vpmu_target_walk_stack(CPUState *cs, uint64_t *addresses,
                                unsigned room)
{
    CPUSPARCState *env = cpu_env(cs);
    VpmuMemory memory = { cs, translate };
    struct vpmu_sparc_window windows[MAX_NWINDOWS];
    struct vpmu_sparc_frame start = {
        .pc = env->pc,
        .npc = env->npc,
        .o6 = env->regwptr[WREG_O6],
        .o7 = env->regwptr[WREG_O7],
        .windows = windows,
        /* The guest can write any number to CANRESTORE. */
        .nr_windows = MIN(env->canrestore, env->nwindows - 2) + 1,
        .wide = !(env->pstate & PS_AM),
    };

    /* A trap handler may be in any window, and half-way through moving it. */
    if (env->tl > 0) {
        return 0;
    }
    for (unsigned depth = 0; depth < start.nr_windows; depth++) {
        windows[depth] = live_window(env, depth);
    }
    return vpmu_sparc_walk_stack(&start, vpmu_read_word, &memory, addresses,
                                 room);
}
