/* SPDX-License-Identifier: GPL-2.0-only */
/* The fast path at EL2 in AArch64: see fastpath.h. */
#include <asm/alternative.h>
#include <asm/current.h>
#include <asm/regs.h>

#include "../fastpath.h"

#define DAIF_A          4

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
 * Serves an access, or leaves for `slow` or `work`.
 *
 * The guest's x0 and x1 are saved in its frame.  In AArch32, the syndrome names
 * a banked register by its AArch64 number, so the operand is found alike.
 */
        .macro  serve, compat, library, slow, work
        /* The PMU is at CRn 9, and at CRn 14 from CRm 8, above the timers. */
        mrs     x1, esr_el2
        ubfx    x0, x1, #ISS_CRN_SHIFT, #4
        cmp     x0, #14
        b.ne    .Lnot_crn14\compat
        tbz     x1, #ISS_CRM_TOP_BIT, .Lslowpath\compat
.Lpmu_register\compat:
        ldr     x0, [sp, #CPUINFO_vpmu - FRAME]
        cbz     x0, \slow

#ifdef CONFIG_ARM_SSBD
        alternative_if ARM_SSBD
        b       .Lcheck_ssbd\compat
        alternative_else_nop_endif
.Lssbd_is_on\compat:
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
        tbnz    x2, #ISR_A_BIT, .Lstart_again\compat
        msr     daifclr, #DAIF_A

        /* library(vcpu, syndrome, user, &regs->x<t>) */
        mrs     x2, spsr_el2
        tst     x2, #SPSR_MODE_BITS
        cset    w2, eq
        ubfx    x3, x1, #ISS_RT_SHIFT, #5
        cmp     x3, #20
        add     x3, sp, x3, lsl #3
        b.hs    .Lhigh_operand\compat
        bl      \library
.Lreturned\compat:
        cbnz    w0, .Lnot_finished\compat

.Lfinished\compat:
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

.Lhigh_operand\compat:
        x20_to_x29 stp
        bl      \library
        x20_to_x29 ldp
        b       .Lreturned\compat

.Lnot_finished\compat:
        tst     w0, #VPMU_ARM_NOT_DONE
        b.ne    .Lstart_again\compat
        bl      vpmu_fast_work
        tbnz    w0, #0, .Lfinished\compat

        /* The access is done, and do_trap_vpmu() does what it left. */
        skip_instruction
        rewind
        b       \work

.Lstart_again\compat:
        rewind
.Lslowpath\compat:
        b       \slow

.Lnot_crn14\compat:
        cmp     x0, #9
        b.eq    .Lpmu_register\compat
        b       \slow

#ifdef CONFIG_ARM_SSBD
/*
 * Xen always runs with the SSBD mitigation.  If this guest has turned it off,
 * the full path has the firmware turn it on and off again.
 */
.Lcheck_ssbd\compat:
        ldr     w0, [sp, #CPUINFO_flags - FRAME]
        tbnz    w0, #CPUINFO_WORKAROUND_2_FLAG_SHIFT, 1f
        ldr_this_cpu x0, ssbd_callback_required, x1
        cbnz    x0, \slow
        mrs     x1, esr_el2
1:      ldr     x0, [sp, #CPUINFO_vpmu - FRAME]
        b       .Lssbd_is_on\compat
#endif
        .endm

/*
 * Any synchronous exception from AArch64 that is not an HVC.
 *
 * x1: ESR_EL2.EC.  The guest's x0 and x1 are saved in its frame.
 */
ENTRY(vpmu_guest_sync)
        cmp     x1, #HSR_EC_SYSREG
        b.ne    guest_sync_slowpath
        serve   0, vpmu_arm_sysreg, guest_sync_slowpath, guest_vpmu_work
ENDPROC(vpmu_guest_sync)

/* Any synchronous exception from AArch32. */
ENTRY(vpmu_guest_sync_compat)
        stp     x0, x1, [sp, #-FRAME]
        mrs     x1, esr_el2
        lsr     x0, x1, #HSR_EC_SHIFT
        cmp     x0, #HSR_EC_CP15_32
        b.ne    .Lcompat_slowpath

        /* Conditions and IT blocks are left to the full path. */
        mrs     x0, spsr_el2
        tst     x0, #PSR_IT_HIGH
        b.ne    .Lcompat_slowpath
        tst     x0, #PSR_IT_LOW
        b.ne    .Lcompat_slowpath
        tbz     x1, #ISS_CV_BIT, .Lunconditional
        ubfx    x0, x1, #ISS_COND_SHIFT, #4
        cmp     x0, #COND_ALWAYS
        b.ne    .Lcompat_slowpath
.Lunconditional:
        serve   1, vpmu_arm_cp15_32, .Lcompat_slowpath, .Lcompat_work

.Lcompat_slowpath:
        ldp     x0, x1, [sp, #-FRAME]
        b       guest_sync_compat_slowpath

.Lcompat_work:
        ldp     x0, x1, [sp, #-FRAME]
        b       guest_vpmu_work_compat
ENDPROC(vpmu_guest_sync_compat)
