/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The library's access to the hardware, from EL2 in AArch64.  This is compiled
 * into the library as C++, so it cannot use Xen's headers.
 */
#ifndef __ARM_VPMU_PORT_H__
#define __ARM_VPMU_PORT_H__

#include <vpmu/vpmu.h>

#define VPMU_PORT_INLINE static inline __attribute__((__always_inline__))

#define VPMU_MRS(name)                                                         \
    ({                                                                         \
        uint64_t value_;                                                       \
        asm volatile("mrs %0, " #name : "=r"(value_));                         \
        value_;                                                                \
    })

#define VPMU_MSR(name, value) asm volatile("msr " #name ", %x0" ::"rZ"(value))

VPMU_PORT_INLINE uint64_t vpmu_port_read(enum vpmu_arm_register reg)
{
    switch ( reg )
    {
    case VPMU_ARM_PMCR:
        return VPMU_MRS(pmcr_el0);
    case VPMU_ARM_PMCNTENSET:
        return VPMU_MRS(pmcntenset_el0);
    case VPMU_ARM_PMSELR:
        return VPMU_MRS(pmselr_el0);
    case VPMU_ARM_PMUSERENR:
        return VPMU_MRS(pmuserenr_el0);
    case VPMU_ARM_PMOVSCLR:
        return VPMU_MRS(pmovsclr_el0);
    case VPMU_ARM_PMXEVCNTR:
        return VPMU_MRS(pmxevcntr_el0);
    case VPMU_ARM_PMCCNTR:
        return VPMU_MRS(pmccntr_el0);
    case VPMU_ARM_PMCEID0:
        return VPMU_MRS(pmceid0_el0);
    case VPMU_ARM_PMCEID1:
        return VPMU_MRS(pmceid1_el0);
    case VPMU_ARM_PMMIR: /* Older assemblers do not know its name. */
        return VPMU_MRS(s3_0_c9_c14_6);
    default:
        __builtin_trap();
    }
}

VPMU_PORT_INLINE void vpmu_port_write(enum vpmu_arm_register reg,
                                      uint64_t value)
{
    switch ( reg )
    {
    case VPMU_ARM_PMCR:
        VPMU_MSR(pmcr_el0, value);
        break;
    case VPMU_ARM_PMCNTENSET:
        VPMU_MSR(pmcntenset_el0, value);
        break;
    case VPMU_ARM_PMCNTENCLR:
        VPMU_MSR(pmcntenclr_el0, value);
        break;
    case VPMU_ARM_PMOVSCLR:
        VPMU_MSR(pmovsclr_el0, value);
        break;
    case VPMU_ARM_PMOVSSET:
        VPMU_MSR(pmovsset_el0, value);
        break;
    case VPMU_ARM_PMINTENSET:
        VPMU_MSR(pmintenset_el1, value);
        break;
    case VPMU_ARM_PMINTENCLR:
        VPMU_MSR(pmintenclr_el1, value);
        break;
    case VPMU_ARM_PMSELR:
        VPMU_MSR(pmselr_el0, value);
        break;
    case VPMU_ARM_PMXEVTYPER:
        VPMU_MSR(pmxevtyper_el0, value);
        break;
    case VPMU_ARM_PMXEVCNTR:
        VPMU_MSR(pmxevcntr_el0, value);
        break;
    case VPMU_ARM_PMCCNTR:
        VPMU_MSR(pmccntr_el0, value);
        break;
    case VPMU_ARM_PMCCFILTR:
        VPMU_MSR(pmccfiltr_el0, value);
        break;
    case VPMU_ARM_PMUSERENR:
        VPMU_MSR(pmuserenr_el0, value);
        break;
    default:
        __builtin_trap();
    }
}

VPMU_PORT_INLINE void vpmu_port_barrier(void)
{
    asm volatile("isb");
}

/* Read twice for Cortex-A73 erratum 858921, which garbles a read at a carry. */
VPMU_PORT_INLINE uint64_t vpmu_port_now(void)
{
    uint64_t first, second;

    vpmu_port_barrier();
    first = VPMU_MRS(cntpct_el0);
    second = VPMU_MRS(cntpct_el0);

    return ((first ^ second) >> 32) & 1 ? first : second;
}

/*
 * The EL1 physical timer.  Xen keeps guests from it and has no use for it,
 * while Xen's own timers run too late, in a softirq, to see what was
 * interrupted.
 */
VPMU_PORT_INLINE void vpmu_port_set_timer(uint64_t deadline)
{
    VPMU_MSR(cntp_cval_el0, deadline);
    VPMU_MSR(cntp_ctl_el0, (uint64_t)(deadline != 0));
    vpmu_port_barrier();
}

#endif /* __ARM_VPMU_PORT_H__ */
