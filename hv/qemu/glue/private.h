/*
 * What the files of the port share.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#ifndef VPMU_PRIVATE_H
#define VPMU_PRIVATE_H

#include "hw/core/cpu.h"
#include "qapi/qapi-types-vpmu-target.h"
#include "qemu/timer.h"
#include "system/vpmu.h"
#include "vpmu-port.h"

/*
 * With -icount, one thread runs every vCPU in turn.  To the library that thread
 * is a host with one physical CPU.  Everything here belongs to it, or to
 * whoever holds the BQL while the vCPUs are paused.
 */

#define VPMU_LEASE_MS (60 * INT64_C(1000))

typedef struct VpmuModel {
    const char *architecture;
    const char *name;
    uint32_t cpu_id;
    uint8_t counters;
} VpmuModel;

typedef struct VpmuVcpu {
    struct vpmu_vcpu *pmu;
    QEMUTimer *wake; /* For a halted vCPU that is owed an interrupt. */
    uint64_t switches;
    uint64_t hypercalls;
    bool interrupted;       /* It has taken its PMU's interrupt in this turn. */
    bool was_stopped;       /* Before vpmu_pause(). */
    uint32_t snapshot_size; /* These two are used only to migrate. */
    uint8_t snapshot[VPMU_MAX_SNAPSHOT_SIZE];
} VpmuVcpu;

typedef struct VpmuHost {
    VpmuModel model;
    struct vpmu_cpu *cpu;
    VpmuVcpu *vcpus; /* By cpu_index, with room for those plugged in later. */
    uint32_t nr_vcpus;
    CPUState *loaded;
} VpmuHost;

extern VpmuHost vpmu_host;

#define FOR_EACH_VCPU(vcpu)                                                    \
    for (VpmuVcpu * (vcpu) = vpmu_host.vcpus;                                  \
         (vcpu) < vpmu_host.vcpus + vpmu_host.nr_vcpus; (vcpu)++)

static inline VpmuVcpu *vpmu_vcpu_of(CPUState *cs)
{
    return &vpmu_host.vcpus[cs->cpu_index];
}

/* Sets @errp unless @status is VPMU_OK. */
bool vpmu_check(enum vpmu_status status, Error **errp);

/* ---- ppc.c or sparc.c ---------------------------------------------------- */

/* @wanted is the device's "model" property, or NULL. */
bool vpmu_target_probe(CPUState *cs, const char *wanted, VpmuModel *model,
                       Error **errp);
enum vpmu_status vpmu_target_init_vcpu(struct vpmu_vcpu *pmu,
                                       const struct vpmu_bank *bank,
                                       const struct vpmu_policy *policy);
unsigned vpmu_target_state(CPUState *cs);
void vpmu_target_set_line(CPUState *cs, bool level);
/* Whether it masks the PMU's interrupt.  Only for one that was interrupted. */
bool vpmu_target_is_masked(CPUState *cs);
/* The guest's time base is @offset plus the virtual clock at @hz. */
void vpmu_target_time_base(CPUState *cs, uint32_t *hz, uint64_t *offset);
uint32_t vpmu_target_address_space(CPUState *cs);
/* The physical address of @page, or -1.  The guest sees no effect. */
hwaddr vpmu_target_translate(CPUState *cs, vaddr page);
/* Stores the return addresses, and returns how many. */
unsigned vpmu_target_walk_stack(CPUState *cs, uint64_t *addresses,
                                unsigned room);

/* ---- bank.c -------------------------------------------------------------- */

extern const struct vpmu_bank vpmu_bank;

/* Counts what @cs has executed since the last call, and returns how much. */
int64_t vpmu_bank_advance(CPUState *cs);
/* Instructions until an overflow, the host's timer or @deadline; at least 1. */
int64_t vpmu_bank_headroom(CPUState *cs, uint64_t deadline);

/* ---- vcpu.c -------------------------------------------------------------- */

/* Brings the interrupt of a vCPU that is not running into line with its PMU. */
void vpmu_settle(CPUState *cs);
/* The callback of VpmuVcpu's timer. */
void vpmu_wake(void *opaque);

/*
 * A helper calls the library between these two, on the last instruction of a
 * translation block.  @work is what the library returned; its other bits are
 * ignored.
 */
struct vpmu_vcpu *vpmu_trap_begin(CPUState *cs);
void vpmu_trap_end(CPUState *cs, unsigned work);

/*
 * Keeps the vCPUs paused to the end of the block.  The guest's time stands
 * still meanwhile.  Without the device, it returns from the function.
 */
#define VPMU_PAUSE_OR_RETURN(errp, ...)                                        \
    __attribute__((cleanup(vpmu_resume))) bool paused = vpmu_pause(errp);      \
    if (!paused) {                                                             \
        return __VA_ARGS__;                                                    \
    }
bool vpmu_pause(Error **errp);
void vpmu_resume(const bool *paused);

/* ---- grace.c ------------------------------------------------------------- */

/* Whether @cs may be in its overflow handler. */
bool vpmu_in_handler(CPUState *cs);
/* Returns false if @cs must pass over its turn, and may shorten the turn. */
bool vpmu_grace_admit(CPUState *cs, int64_t *budget);
void vpmu_grace_end_turn(CPUState *cs);

/* ---- policy.c ------------------------------------------------------------ */

typedef struct VpmuAssignment {
    uint32_t state;             /* VpmuState */
    struct vpmu_policy granted; /* As it was asked for, with 0 for a default. */
} VpmuAssignment;

extern VpmuAssignment vpmu_assignment;

/* The policy under which nothing counts. */
const struct vpmu_policy *vpmu_first_policy(void);
bool vpmu_assign(const VpmuPolicy *wanted, Error **errp);
void vpmu_migrate_assignment(void);

/* ---- memory.c ------------------------------------------------------------ */

/* Reads a guest's RAM by virtual address, with no fault or other effect. */
typedef struct VpmuMemory {
    CPUState *cs;
    struct {
        vaddr page;
        const uint8_t *host;
    } recent[2]; /* Code, and stack. */
    unsigned next;
} VpmuMemory;

/*
 * Returns NULL if there is none.  @address is aligned to what will be read.
 * The caller holds the RCU read lock for as long as @memory lasts.
 */
const void *vpmu_guest_ram(VpmuMemory *memory, vaddr address);
/* The same for a whole page, by its physical address. */
const uint8_t *vpmu_physical_ram(CPUState *cs, hwaddr physical);

/* ---- sampler.c, usage.c and breakpoint.c --------------------------------- */

void vpmu_sample(CPUState *cs);
/* Around each vCPU's turn. */
void vpmu_usage_enter(void);
void vpmu_usage_leave(void);
void vpmu_break_hit(void);
/* A breakpoint was hit, and the machine has yet to stop. */
extern bool vpmu_stopping;

#endif /* VPMU_PRIVATE_H */
