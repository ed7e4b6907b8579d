/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What QEMU calls for its virtual performance counters. */
#ifndef SYSTEM_VPMU_H
#define SYSTEM_VPMU_H

#ifdef CONFIG_USER_ONLY
#define vpmu_enabled false
#define vpmu_counting false
#else
/* The machine has -device vpmu.  This is fixed before any guest code runs. */
extern bool vpmu_enabled;
/* Some physical counter is running, so the guest's state matters. */
extern bool vpmu_counting;
#endif

/* For migration state that a machine without the device must not send. */
static inline bool vpmu_needed(void *opaque)
{
    return vpmu_enabled;
}

/* Runs @cpu with its counters loaded, for up to @budget instructions. */
int vpmu_cpu_exec(CPUState *cpu, int64_t budget);

/* Before the reset of one CPU, which may be the one that is running. */
void vpmu_cpu_reset(CPUState *cpu);

void vpmu_catch_up(CPUState *cpu);

/*
 * Call this after each change of @cpu's privilege.  Call it before the change
 * too, if an overflow must be seen with the registers of the old state.
 */
static inline void vpmu_note_state(CPUState *cpu)
{
    if (unlikely(vpmu_counting)) {
        vpmu_catch_up(cpu);
    }
}

/* PowerPC: whether vpmu takes this PMR or SPR, and the end of its interrupt. */
bool vpmu_ppc_traps(bool pmr, unsigned number);
void vpmu_ppc_take_interrupt(CPUState *cpu);

/* SPARC: whether the PMU has sun4v services, even if the CPU is a sun4u one. */
bool vpmu_sparc_is_sun4v(void);
/* Returns true if the trap that @cpu is about to take was one, and is done. */
bool vpmu_sparc_hypercall(CPUState *cpu);

#endif /* SYSTEM_VPMU_H */
