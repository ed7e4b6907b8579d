/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A guest's direct accesses to counters that the CPU lacks.
 *
 * PMEVCNTR<n>_EL0 and PMEVTYPER<n>_EL0 beyond the physical number do not trap:
 * they are UNDEFINED, in the guest, on a CPU that passes absent-probe.S.  So
 * for a vCPU that has been given more counters than the CPU has, and for no
 * other, a hardware breakpoint sits on its kernel's synchronous vector.  If
 * such an access has caused the exception, Xen carries it out and returns past
 * it.  For any other, it steps over the breakpoint.
 *
 * Xen hides the debug registers from guests, so they are free.  The price of
 * routing debug exceptions to EL2 is that BRK and BKPT come here as well.
 */
#include <xen/guest_access.h>

#include <asm/cpufeature.h>
#include <asm/regs.h>
#include <asm/traps.h>

#include "../private.h"

#define EC_BREAKPOINT 0x30
#define EC_STEP       0x32
#define EC_BKPT32     0x38

#define MDSCR_MDE BIT(15, UL)
#define MDSCR_SS  BIT(0, UL)
#define SPSR_SS   BIT(21, UL)

/* Enabled, at EL1, on a whole A64 instruction. */
#define DBGBCR_AT_EL1 0x1e3

/* MRS or MSR with op0 = 3, op1 = 3, CRn = 14 and CRm from 8. */
#define INSN_COUNTER_MASK 0xffdff800U
#define INSN_COUNTER      0xd51be800U

#define INSN_FIELD(insn, high, low) MASK_EXTR(insn, GENMASK(high, low))

/* They come out of reset in an unknown state, and MDSCR_EL1.MDE enables all. */
static void clear_debug_registers(void)
{
#define CLEAR(n)                                                               \
    if ( (n) <= current_cpu_data.dbg64.brps )                                  \
        WRITE_SYSREG(0, DBGBCR##n##_EL1);                                      \
    if ( (n) <= current_cpu_data.dbg64.wrps )                                  \
        WRITE_SYSREG(0, DBGWCR##n##_EL1);

    /* clang-format off */
    CLEAR(0) CLEAR(1) CLEAR(2)  CLEAR(3)  CLEAR(4)  CLEAR(5)  CLEAR(6)  CLEAR(7)
    CLEAR(8) CLEAR(9) CLEAR(10) CLEAR(11) CLEAR(12) CLEAR(13) CLEAR(14) CLEAR(15)
#undef CLEAR

    WRITE_SYSREG(0, OSLAR_EL1);
    /* clang-format on */
}

void vpmu_absent_load(const struct vcpu_vpmu *vpmu)
{
    static DEFINE_PER_CPU(bool, cleared);

    /* On a CPU whose PMU was refused, nothing would unload it. */
    if ( !vpmu->loaded )
        return;

    if ( !test_and_set_bool(this_cpu(cleared)) )
        clear_debug_registers();

    WRITE_SYSREG(vpmu->vector, DBGBVR0_EL1);
    WRITE_SYSREG(DBGBCR_AT_EL1, DBGBCR0_EL1);
    WRITE_SYSREG(vpmu->stepping ? MDSCR_SS : MDSCR_MDE, MDSCR_EL1);
}

void vpmu_absent_unload(void)
{
    WRITE_SYSREG(0, MDSCR_EL1);
}

/*
 * Writes to VBAR_EL1 do not trap, and Linux keeps another value there while it
 * is in user mode.  So it is read when the kernel makes an access that does.
 */
void vpmu_absent_follow_vector(struct vcpu *v)
{
    struct vcpu_vpmu *vpmu = v->arch.vpmu;

    vpmu->vector = (READ_SYSREG(VBAR_EL1) & GENMASK(63, 11)) +
                   VECTOR64_CURRENT_SPx_BASE + VECTOR64_SYNC_OFFSET;
    v->arch.mdcr_el2 |= HDCR_TDE;
    WRITE_SYSREG(v->arch.mdcr_el2, MDCR_EL2);
    vpmu_absent_load(vpmu);
}

/* The guest may have jumped to its vector with anything in these registers. */
static bool emulate_access(struct cpu_user_regs *regs)
{
    const union hsr cause = {.bits = READ_SYSREG(ESR_EL1)};
    const register_t pc = regs->pc, cpsr = regs->cpsr;
    union hsr hsr = {
        .sysreg = {
            .op0 = 3, .op1 = 3, .crn = 14, .len = 1, .ec = HSR_EC_SYSREG}};
    uint32_t insn;

    if ( cause.ec != HSR_EC_UNKNOWN ||
         (regs->spsr_el1 & PSR_MODE_MASK) != PSR_MODE_EL1h ||
         !IS_ALIGNED(regs->elr_el1, sizeof(insn)) ||
         raw_copy_from_guest(&insn, (void *)regs->elr_el1, sizeof(insn)) ||
         (insn & INSN_COUNTER_MASK) != INSN_COUNTER )
        return false;

    hsr.sysreg.read = INSN_FIELD(insn, 21, 21);
    hsr.sysreg.crm = INSN_FIELD(insn, 11, 8);
    hsr.sysreg.op2 = INSN_FIELD(insn, 7, 5);
    hsr.sysreg.reg = INSN_FIELD(insn, 4, 0);

    /* Back to the instruction, as if it had trapped. */
    regs->pc = regs->elr_el1;
    regs->cpsr = (uint32_t)regs->spsr_el1 & ~SPSR_SS;
    if ( vpmu_try_sysreg(regs, hsr) )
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

    vpmu_absent_load(vpmu);

    return true;
}
