/*
 * SPARC: finds a guest's register windows and memory, for a call chain.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "cpu.h"
#include "private.h"

#define NOT_MAPPED ((hwaddr)-1)
#define TSB_ENTRY_SIZE 16

uint32_t vpmu_target_address_space(CPUState *cs)
{
    CPUSPARCState *env = cpu_env(cs);

    return env->tl > 0 ? 0 : env->dmmu.mmu_primary_context & MMU_CONTEXT_MASK;
}

static uint64_t page_mask(uint64_t tte)
{
    return -((uint64_t)TARGET_PAGE_SIZE << 3 * TTE_PGSIZE(tte));
}

static hwaddr map(uint64_t tte, vaddr page)
{
    return (TTE_PA(tte) & page_mask(tte)) | (page & ~page_mask(tte));
}

static hwaddr search_tlb(const SparcTLBEntry tlb[64], vaddr page,
                         uint32_t context)
{
    for (const SparcTLBEntry *entry = tlb; entry < tlb + 64; entry++) {
        if (TTE_IS_VALID(entry->tte) &&
            compare_masked(page, entry->tag, page_mask(entry->tte)) &&
            (TTE_IS_GLOBAL(entry->tte) ||
             tlb_compare_context(entry, context))) {
            return map(entry->tte, page);
        }
    }
    return NOT_MAPPED;
}

/*
 * The TLB soon loses a stack's outer pages, which the guest would reload from
 * its translation storage buffer.  That has a virtual address on some CPUs and
 * a physical one on others.
 */
static hwaddr search_tsb(CPUSPARCState *env, vaddr page)
{
    uint64_t entries = 512 << (env->dmmu.tsb & 7);
    vaddr address = QEMU_ALIGN_DOWN(env->dmmu.tsb, TARGET_PAGE_SIZE) +
                    (page >> TARGET_PAGE_BITS) % entries * TSB_ENTRY_SIZE;
    vaddr tsb_page = QEMU_ALIGN_DOWN(address, TARGET_PAGE_SIZE);
    hwaddr mapped = search_tlb(env->dtlb, tsb_page, 0);
    const uint8_t *ram = vpmu_physical_ram(
        env_cpu(env), mapped != NOT_MAPPED ? mapped : tsb_page);
    uint64_t tag, tte;

    if (!ram) {
        return NOT_MAPPED;
    }
    tag = ldq_be_p(ram + (address - tsb_page));
    tte = ldq_be_p(ram + (address - tsb_page) + 8);
    return TTE_IS_VALID(tte) && extract64(tag, 0, 48) == page >> 22
               ? map(tte, page)
               : NOT_MAPPED;
}

/* QEMU's own lookup for debuggers would change the guest's fault registers. */
hwaddr vpmu_target_translate(CPUState *cs, vaddr page)
{
    CPUSPARCState *env = cpu_env(cs);
    uint32_t context = vpmu_target_address_space(cs);
    hwaddr found;

    if (!(env->lsu & DMMU_E) || cpu_hypervisor_mode(env)) {
        return page;
    }
    found = search_tlb(env->dtlb, page, context);
    if (found == NOT_MAPPED) {
        found = search_tlb(env->itlb, page, context);
    }
    if (found == NOT_MAPPED && context != 0 && !cpu_has_hypervisor(env)) {
        found = search_tsb(env, page);
    }
    return found;
}

static bool read_word(void *context, uint64_t address, uint64_t *word)
{
    const void *ram = vpmu_guest_ram(context, address);

    if (ram) {
        *word = (uint32_t)ldl_be_p(ram);
    }
    return ram;
}

/* A window's ins are the next one's outs, unless cpu_set_cwp() has moved them.
 */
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
    VpmuMemory memory = { .cs = cs };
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
    return vpmu_sparc_walk_stack(&start, read_word, &memory, addresses, room);
}
