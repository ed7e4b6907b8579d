/* SPDX-License-Identifier: GPL-2.0-only */
/* Keeps the breakpoint on a guest's vector: see extra.h. */
#include <asm/cpufeature.h>

#include "extra.h"

#define MDSCR_MDE BIT(15, UL)
#define MDSCR_SS  BIT(0, UL)

/* Enabled, at EL1, on a whole A64 instruction. */
#define DBGBCR_AT_EL1 0x1e3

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

void vpmu_vector_load(const struct vcpu_vpmu *vpmu)
{
    static DEFINE_PER_CPU(bool, cleared);

    if ( !test_and_set_bool(this_cpu(cleared)) )
        clear_debug_registers();

    WRITE_SYSREG(vpmu->vector, DBGBVR0_EL1);
    WRITE_SYSREG(DBGBCR_AT_EL1, DBGBCR0_EL1);
    WRITE_SYSREG(vpmu->stepping ? MDSCR_SS : MDSCR_MDE, MDSCR_EL1);
}

void vpmu_vector_unload(void)
{
    WRITE_SYSREG(0, MDSCR_EL1);
}

/*
 * Writes to VBAR_EL1 do not trap, and Linux keeps another value there while it
 * is in user mode.  So it is read when the kernel makes an access that does.
 */
void vpmu_vector_follow(struct vcpu *v)
{
    struct vcpu_vpmu *vpmu = v->arch.vpmu;

    vpmu->vector =
        vpmu_arm_handler_address(READ_SYSREG(VBAR_EL1), PSR_MODE_EL1h);
    v->arch.mdcr_el2 |= HDCR_TDE;
    WRITE_SYSREG(v->arch.mdcr_el2, MDCR_EL2);
    vpmu_vector_load(vpmu);
}
