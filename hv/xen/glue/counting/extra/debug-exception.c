/* SPDX-License-Identifier: GPL-2.0-only */
/* Serves the breakpoint on a guest's vector: see extra.h. */
#include <xen/guest_access.h>

#include "../trap.h"
#include "extra.h"

#define EC_BREAKPOINT 0x30
#define EC_STEP       0x32
#define EC_BKPT32     0x38

#define SPSR_SS BIT(21, UL)

/* The guest may have jumped to its vector with anything in these registers. */
static bool emulate_access(struct cpu_user_regs *regs)
{
    const union hsr cause = {.bits = READ_SYSREG(ESR_EL1)};
    const register_t pc = regs->pc, cpsr = regs->cpsr;
    union hsr hsr;
    uint32_t insn;

    if ( cause.ec != HSR_EC_UNKNOWN ||
         (regs->spsr_el1 & PSR_MODE_MASK) != PSR_MODE_EL1h ||
         !IS_ALIGNED(regs->elr_el1, sizeof(insn)) ||
         raw_copy_from_guest(&insn, (void *)regs->elr_el1, sizeof(insn)) )
        return false;

    hsr.bits = vpmu_arm_counter_syndrome(insn);
    if ( !hsr.bits )
        return false;

    /* Back to the instruction, as if it had trapped. */
    regs->pc = regs->elr_el1;
    regs->cpsr = (uint32_t)regs->spsr_el1 & ~SPSR_SS;
    if ( !(vpmu_attempt_sysreg(regs, hsr) & VPMU_ARM_NOT_DONE) )
        return true;

    regs->pc = pc;
    regs->cpsr = cpsr;

    return false;
}

bool vpmu_debug_exception(struct cpu_user_regs *regs, const union hsr hsr)
{
    struct vcpu_vpmu *vpmu = current->arch.vpmu;

    if ( !vpmu || !vpmu->vector )
        return false;

    switch ( hsr.ec )
    {
    case EC_BREAKPOINT:
        vpmu->stepping = !emulate_access(regs);
        if ( vpmu->stepping )
            regs->cpsr |= SPSR_SS;
        break;

    case EC_STEP:
        vpmu->stepping = false;
        break;

    case EC_BKPT32:
    case HSR_EC_BRK:
        vpmu_forward_exception(regs, hsr);
        break;

    default:
        return false;
    }

    vpmu_vector_load(vpmu);

    return true;
}
