/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The library's access to a PMUv2, from Hyp mode.  This is compiled into the
 * library as C++, so it cannot use Xen's headers.
 */
#ifndef __ARM_VPMU_PORT_H__
#define __ARM_VPMU_PORT_H__

#include <vpmu/vpmu.h>

#define VPMU_PORT_INLINE static inline __attribute__((__always_inline__))

#define VPMU_MRC(crn, crm, op2)                                                \
    ({                                                                         \
        uint32_t value_;                                                       \
        asm volatile("mrc p15, 0, %0, " #crn ", " #crm ", " #op2               \
                     : "=r"(value_));                                          \
        value_;                                                                \
    })

#define VPMU_MCR(crn, crm, op2, value)                                         \
    asm volatile("mcr p15, 0, %0, " #crn ", " #crm                             \
                 ", " #op2 ::"r"((uint32_t)(value)))

VPMU_PORT_INLINE void vpmu_port_barrier(void)
{
    asm volatile("isb");
}

/*
 * The common events that each core's manual lists.  PMCEID0 is read only on
 * other cores, since not everything that presents itself as one of these has
 * it.
 */
VPMU_PORT_INLINE uint32_t vpmu_port_common_events(void)
{
    switch ( VPMU_MRC(c0, c0, 0) & 0xff00fff0 ) /* MIDR: implementer and part */
    {
    case 0x4100c070: /* Cortex-A7 */
        return 0x23ffffff;
    case 0x4100c0f0: /* Cortex-A15 */
        return 0x3fff0f3f;
    default:
        return VPMU_MRC(c9, c12, 6);
    }
}

VPMU_PORT_INLINE uint64_t vpmu_port_read(enum vpmu_arm_register reg)
{
    switch ( reg )
    {
    case VPMU_ARM_PMCR:
        return VPMU_MRC(c9, c12, 0);
    case VPMU_ARM_PMOVSCLR:
        return VPMU_MRC(c9, c12, 3);
    case VPMU_ARM_PMXEVCNTR:
        return VPMU_MRC(c9, c13, 2);
    case VPMU_ARM_PMCCNTR:
        return VPMU_MRC(c9, c13, 0);
    case VPMU_ARM_PMCEID0:
        return vpmu_port_common_events();
    default: /* PMUv2 has no events in PMCEID1, and no PMMIR. */
        return 0;
    }
}

VPMU_PORT_INLINE void vpmu_port_write(enum vpmu_arm_register reg,
                                      uint64_t value)
{
    switch ( reg )
    {
    case VPMU_ARM_PMCR:
        VPMU_MCR(c9, c12, 0, value);
        break;
    case VPMU_ARM_PMCNTENSET:
        VPMU_MCR(c9, c12, 1, value);
        break;
    case VPMU_ARM_PMCNTENCLR:
        VPMU_MCR(c9, c12, 2, value);
        break;
    case VPMU_ARM_PMOVSCLR:
        VPMU_MCR(c9, c12, 3, value);
        break;
    case VPMU_ARM_PMINTENSET:
        VPMU_MCR(c9, c14, 1, value);
        break;
    case VPMU_ARM_PMINTENCLR:
        VPMU_MCR(c9, c14, 2, value);
        break;
    case VPMU_ARM_PMSELR:
        VPMU_MCR(c9, c12, 5, value);
        break;
    case VPMU_ARM_PMXEVTYPER:
        VPMU_MCR(c9, c13, 1, value);
        break;
    case VPMU_ARM_PMXEVCNTR:
        VPMU_MCR(c9, c13, 2, value);
        break;
    case VPMU_ARM_PMCCNTR:
        VPMU_MCR(c9, c13, 0, value);
        break;
    case VPMU_ARM_PMUSERENR:
        VPMU_MCR(c9, c14, 0, value);
        break;
    case VPMU_ARM_PMCCFILTR:
        /* It is PMXEVTYPER while PMSELR is 31, which no guest may find. */
        VPMU_MCR(c9, c12, 5, VPMU_ARM_CYCLE_COUNTER);
        vpmu_port_barrier();
        VPMU_MCR(c9, c13, 1, value);
        VPMU_MCR(c9, c12, 5, 0);
        break;
    default:
        __builtin_trap();
    }
}

VPMU_PORT_INLINE uint64_t vpmu_port_now(void)
{
    uint64_t count;

    vpmu_port_barrier();
    asm volatile("mrrc p15, 0, %Q0, %R0, c14" : "=r"(count)); /* CNTPCT */

    return count;
}

/* The PL1 physical timer, for the reason given in arm64/vpmu-port.h. */
VPMU_PORT_INLINE void vpmu_port_set_timer(uint64_t deadline)
{
    asm volatile("mcrr p15, 2, %Q0, %R0, c14" ::"r"(deadline)); /* CNTP_CVAL */
    VPMU_MCR(c14, c2, 1, deadline != 0);                        /* CNTP_CTL */
    vpmu_port_barrier();
}

#endif /* __ARM_VPMU_PORT_H__ */
