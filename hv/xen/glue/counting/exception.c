/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Enters a guest's exception handler as the CPU would.  Xen's own injection
 * knows no PSTATE field that came after Armv8.0, and so turns off PAN.
 */
#include <asm/cpufeature.h>

#include "trap.h"

void vpmu_forward_exception(struct cpu_user_regs *regs, const union hsr hsr)
{
    const struct vpmu_arm_interrupted from = {
        .pstate = regs->cpsr,
        .sctlr = READ_SYSREG(SCTLR_EL1),
        .id_aa64pfr1 = current_cpu_data.pfr64.bits[1],
        .id_aa64dfr1 = current_cpu_data.dbg64.bits[1],
        .id_aa64mmfr1 = current_cpu_data.mm64.bits[1],
    };

    if ( is_32bit_domain(current->domain) )
    {
        /* For the PC and the link register. */
        inject_undef_exception(regs, hsr);
        regs->spsr_und = vpmu_arm_saved_cpsr(from.pstate);
        regs->cpsr = vpmu_arm_undefined_pstate32(&from);
        return;
    }

    WRITE_SYSREG(hsr.bits, ESR_EL1);
    regs->elr_el1 = regs->pc;
    regs->spsr_el1 = from.pstate;
    regs->pc = vpmu_arm_handler_address(READ_SYSREG(VBAR_EL1), from.pstate);
    regs->cpsr = vpmu_arm_handler_pstate(&from);
}
