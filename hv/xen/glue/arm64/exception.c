/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Enters a guest's exception handler as the CPU would.  Xen's own injection
 * knows no PSTATE field that came after Armv8.0, and so turns off PAN.
 */
#include <xen/sched.h>

#include <asm/cpufeature.h>
#include <asm/regs.h>
#include <asm/traps.h>

#include "../private.h"

/* As SPSR_EL2 has them, from either width. */
#define SPSR_NZCV GENMASK(31, 28)
#define SPSR_DIT  BIT(24, UL)
#define SPSR_PAN  BIT(22, UL)

#define SPSR64_PM     BIT(32, UL)
#define SPSR64_TCO    BIT(25, UL)
#define SPSR64_ALLINT BIT(13, UL)
#define SPSR64_SSBS   BIT(12, UL)
#define SPSR32_SSBS   BIT(23, UL)

/* In an SPSR that AArch32 reads. */
#define SPSR_UND_DIT BIT(21, UL)

#define SCTLR_SPAN        BIT(23, UL)
#define SCTLR64_SPINTMASK BIT(62, UL)
#define SCTLR64_DSSBS     BIT(44, UL)
#define SCTLR32_DSSBS     BIT(31, UL)

#define ID_AA64PFR1_NMI  GENMASK(39, 36)
#define ID_AA64DFR1_EBEP GENMASK(51, 48)

/*
 * What both widths have alike.  Here and below, the features are the CPU's,
 * since it sets their fields whether or not the guest is shown them.
 */
static register_t common_state(register_t old, register_t sctlr)
{
    const bool sets_pan = current_cpu_data.mm64.pan && !(sctlr & SCTLR_SPAN);

    return (old & (SPSR_NZCV | SPSR_DIT | SPSR_PAN)) |
           (sets_pan ? SPSR_PAN : 0);
}

static void enter_undefined32(struct cpu_user_regs *regs, const union hsr hsr)
{
    const register_t old = regs->cpsr, sctlr = READ_SYSREG(SCTLR_EL1);

    /* It has the mode, the masks, E, T and IT right, but takes DIT for J. */
    inject_undef_exception(regs, hsr);

    regs->spsr_und = (old & ~SPSR_DIT) | (old & SPSR_DIT ? SPSR_UND_DIT : 0);
    regs->cpsr = (regs->cpsr & ~SPSR32_SSBS) | common_state(old, sctlr);
    if ( current_cpu_data.pfr64.ssbs && (sctlr & SCTLR32_DSSBS) )
        regs->cpsr |= SPSR32_SSBS;
}

static register_t handler_state64(register_t old)
{
    const struct cpuinfo_arm *cpu = &current_cpu_data;
    const register_t sctlr = READ_SYSREG(SCTLR_EL1);
    register_t state = common_state(old, sctlr) | PSR_MODE_EL1h | PSR_DBG_MASK |
                       PSR_ABT_MASK | PSR_IRQ_MASK | PSR_FIQ_MASK;

    if ( cpu->pfr64.ssbs && (sctlr & SCTLR64_DSSBS) )
        state |= SPSR64_SSBS;
    if ( (cpu->pfr64.bits[1] & ID_AA64PFR1_NMI) &&
         !(sctlr & SCTLR64_SPINTMASK) )
        state |= SPSR64_ALLINT;
    if ( cpu->pfr64.mte )
        state |= SPSR64_TCO;
    if ( cpu->dbg64.bits[1] & ID_AA64DFR1_EBEP )
        state |= SPSR64_PM;

    return state;
}

static vaddr_t vector64(const struct cpu_user_regs *regs)
{
    switch ( regs->cpsr & PSR_MODE_MASK )
    {
    case PSR_MODE_EL1t:
        return VECTOR64_CURRENT_SP0_BASE;
    case PSR_MODE_EL1h:
        return VECTOR64_CURRENT_SPx_BASE;
    case PSR_MODE_EL0t:
        return VECTOR64_LOWER64_BASE;
    default:
        return VECTOR64_LOWER32_BASE;
    }
}

void vpmu_forward_exception(struct cpu_user_regs *regs, const union hsr hsr)
{
    if ( is_32bit_domain(current->domain) )
        return enter_undefined32(regs, hsr);

    WRITE_SYSREG(hsr.bits, ESR_EL1);
    regs->elr_el1 = regs->pc;
    regs->spsr_el1 = regs->cpsr;
    regs->pc = (READ_SYSREG(VBAR_EL1) & GENMASK(63, 11)) + vector64(regs) +
               VECTOR64_SYNC_OFFSET;
    regs->cpsr = handler_state64(regs->cpsr);
}
