/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Lets a vCPU finish its overflow handler before another has a turn.
 *
 * Linux times that handler by the clock that all vCPUs share, and one turn of
 * another in there makes it lower its sampling rate for good.  The handler is
 * taken to last until the vCPU unmasks interrupts.
 */
#include "qemu/osdep.h"
#include "../profiling/profiling.h"
#include "counting.h"

/* In instructions.  The vCPU is looked at again after each step. */
#define LONGEST_GRACE 100000
#define STEP 1000

static CPUState *holder; /* The vCPU that is in a grace, or NULL. */
static int64_t left;

bool vpmu_in_handler(CPUState *cs)
{
    return (vpmu_vcpu_of(cs)->interrupted || cs == holder) && !cs->halted &&
           vpmu_host.model.is_masked(cs);
}

bool vpmu_grace_admit(CPUState *cs, int64_t *budget)
{
    if (cs != holder) {
        /* A debugger may run some vCPUs and not others. */
        return !holder || holder->stopped;
    }
    *budget = MIN(*budget, MIN(STEP, left));
    /* It pays for the offer, since one that only faults executes nothing. */
    if (!vpmu_stopping) {
        left -= *budget;
    }
    return true;
}

/* A grace can't be renewed: the others have a turn before the vCPU's next. */
void vpmu_grace_end_turn(CPUState *cs)
{
    if (cs != holder) {
        left = LONGEST_GRACE;
    }
    holder = left && vpmu_in_handler(cs) ? cs : NULL;
    vpmu_vcpu_of(cs)->interrupted = false;
}
