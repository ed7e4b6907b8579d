/* SPDX-License-Identifier: GPL-2.0-or-later */
/* PowerPC: finds a guest's registers and memory, for a call chain. */
#include "qemu/osdep.h"
#include "cpu.h"
#include "profiling.h"

uint32_t vpmu_target_address_space(CPUState *cs)
{
    CPUPPCState *env = cpu_env(cs);

    /* Book E's PID has the number of POWER9's.  A hashed MMU has neither. */
    return env->spr[SPR_BOOKS_PID] ?: env->sr[0] & 0xffffff;
}

unsigned vpmu_target_walk_stack(CPUState *cs, uint64_t *addresses,
                                unsigned room)
{
    CPUPPCState *env = cpu_env(cs);
    bool little_endian = env->msr & R_MSR_LE_MASK;
    VpmuMemory memory = { cs, cpu_get_phys_page_debug, little_endian };
    struct vpmu_ppc_frame start = { .pc = env->nip,
                                    .sp = env->gpr[1],
                                    .lr = env->lr,
                                    .little_endian = little_endian };

#ifdef TARGET_PPC64
    start.wide = msr_is_64bit(env, env->msr);
#endif
    return vpmu_ppc_walk_guest(&start, env->msr, env->spr[SPR_SRR1],
                               vpmu_read_word, &memory, addresses, room);
}
