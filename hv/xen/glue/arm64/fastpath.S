/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Trapped PMU accesses, without Xen's generic entry and exit.
 *
 * Most of that path keeps the vGIC and the scheduler up to date, which an
 * access has no need of: interrupts stay masked here, and nothing is raised.
 * Whatever cannot be finished here leaves with all of the guest's registers
 * back in place and enters Xen in the usual way.
 *
 * Branch predictor hardening has already been done, in the vectors.
 */
#include <asm/alternative.h>
#include <asm/current.h>
#include <asm/regs.h>

#define ISS_CRN_SHIFT   10
#define ISS_RT_SHIFT    5
#define ISS_CRM_TOP_BIT 4
#define ISR_A_BIT       8
#define DAIF_A          4
#define SPSR_EL_MASK    0xc

/* As in <vpmu/vpmu.h>; trap.c checks that. */
#define VPMU_ARM_NOT_DONE 0x70

/* On entry, sp is at the end of the guest's register frame. */
#define FRAME           UREGS_kernel_sizeof

        /* What a call may change, apart from x0, x1 and lr. */
        .macro  x2_to_x19, op
        \op     x2, x3, [sp, #UREGS_X0 + 2 * 8]
        \op     x4, x5, [sp, #UREGS_X0 + 4 * 8]
        \op     x6, x7, [sp, #UREGS_X0 + 6 * 8]
        \op     x8, x9, [sp, #UREGS_X0 + 8 * 8]
        \op     x10, x11, [sp, #UREGS_X0 + 10 * 8]
        \op     x12, x13, [sp, #UREGS_X0 + 12 * 8]
        \op     x14, x15, [sp, #UREGS_X0 + 14 * 8]
        \op     x16, x17, [sp, #UREGS_X0 + 16 * 8]
        \op     x18, x19, [sp, #UREGS_X0 + 18 * 8]
        .endm

        .macro  x20_to_x29, op
        \op     x20, x21, [sp, #UREGS_X0 + 20 * 8]
        \op     x22, x23, [sp, #UREGS_X0 + 22 * 8]
        \op     x24, x25, [sp, #UREGS_X0 + 24 * 8]
        \op     x26, x27, [sp, #UREGS_X0 + 26 * 8]
        \op     x28, x29, [sp, #UREGS_X0 + 28 * 8]
        .endm

        /* Take an SError of Xen's own making before the guest could get it. */
        .macro  synchronize_serror
        alternative_if_not SKIP_SYNCHRONIZE_SERROR_ENTRY_EXIT
        dsb     sy
        isb
        alternative_else_nop_endif
        .endm

        /* Undo the entry, apart from x0 and x1, which stay in the frame. */
        .macro  rewind
        synchronize_serror
        msr     daifset, #DAIF_A
        x2_to_x19 ldp
        ldr     lr, [sp, #UREGS_LR]
        add     sp, sp, #FRAME
        .endm

        .macro  skip_instruction
        mrs     x0, elr_el2
        add     x0, x0, #4
        msr     elr_el2, x0
        .endm

/*
 * Any synchronous exception from AArch64 that is not an HVC.
 *
 * x1: ESR_EL2.EC.  The guest's x0 and x1 are saved in its frame.
 */
ENTRY(vpmu_guest_sync)
        cmp     x1, #HSR_EC_SYSREG
        b.ne    guest_sync_slowpath

        /* The PMU is at CRn 9, and at CRn 14 from CRm 8, above the timers. */
        mrs     x1, esr_el2
        ubfx    x0, x1, #ISS_CRN_SHIFT, #4
        cmp     x0, #14
        b.ne    .Lnot_crn14
        tbz     x1, #ISS_CRM_TOP_BIT, .Lslowpath
.Lpmu_register:
        ldr     x0, [sp, #CPUINFO_vpmu - FRAME]
        cbz     x0, guest_sync_slowpath

#ifdef CONFIG_ARM_SSBD
        alternative_if ARM_SSBD
        b       .Lcheck_ssbd
        alternative_else_nop_endif
.Lssbd_is_on:
#endif

        /* The guest may just have read PAR_EL1, as in the entry macro. */
        alternative_if ARM64_WORKAROUND_1508412
        dmb     sy
        alternative_else_nop_endif

        sub     sp, sp, #FRAME
        x2_to_x19 stp
        /* The slot after x30 is not used for a guest, so it can be xzr. */
        stp     lr, xzr, [sp, #UREGS_LR]

        /*
         * An SError that is pending now is the guest's, and the full path
         * forwards it.  Any later one is Xen's.
         */
        alternative_if_not SKIP_SYNCHRONIZE_SERROR_ENTRY_EXIT
        dsb     sy
        isb
        mrs     x2, isr_el1
        alternative_else
        mov     x2, xzr
        nop
        nop
        alternative_endif
        tbnz    x2, #ISR_A_BIT, .Lstart_again
        msr     daifclr, #DAIF_A

        /* vpmu_arm_sysreg(vcpu, syndrome, user, &regs->x<t>) */
        mrs     x2, spsr_el2
        tst     x2, #SPSR_EL_MASK
        cset    w2, eq
        ubfx    x3, x1, #ISS_RT_SHIFT, #5
        cmp     x3, #20
        add     x3, sp, x3, lsl #3
        b.hs    .Lhigh_operand
        bl      vpmu_arm_sysreg
.Lreturned:
        cbnz    w0, .Lnot_finished

.Lfinished:
        skip_instruction
        x2_to_x19 ldp
        ldr     lr, [sp, #UREGS_LR]
        synchronize_serror
        ldp     x0, x1, [sp], #FRAME
        /* Before the guest can read PAR_EL1, as in return_from_trap. */
        alternative_if ARM64_WORKAROUND_1508412
        dmb     sy
        alternative_else_nop_endif
        eret
        sb

.Lhigh_operand:
        x20_to_x29 stp
        bl      vpmu_arm_sysreg
        x20_to_x29 ldp
        b       .Lreturned

.Lnot_finished:
        tst     w0, #VPMU_ARM_NOT_DONE
        b.ne    .Lstart_again
        bl      vpmu_fast_work
        tbnz    w0, #0, .Lfinished

        /* The access is done, and do_trap_vpmu() does what it left. */
        skip_instruction
        rewind
        b       guest_vpmu_work

.Lstart_again:
        rewind
.Lslowpath:
        b       guest_sync_slowpath

.Lnot_crn14:
        cmp     x0, #9
        b.eq    .Lpmu_register
        b       guest_sync_slowpath

#ifdef CONFIG_ARM_SSBD
/*
 * Xen always runs with the SSBD mitigation.  If this guest has turned it off,
 * the full path has the firmware turn it on and off again.
 */
.Lcheck_ssbd:
        ldr     w0, [sp, #CPUINFO_flags - FRAME]
        tbnz    w0, #CPUINFO_WORKAROUND_2_FLAG_SHIFT, 1f
        ldr_this_cpu x0, ssbd_callback_required, x1
        cbnz    x0, guest_sync_slowpath
        mrs     x1, esr_el2
1:      ldr     x0, [sp, #CPUINFO_vpmu - FRAME]
        b       .Lssbd_is_on
#endif
ENDPROC(vpmu_guest_sync)
