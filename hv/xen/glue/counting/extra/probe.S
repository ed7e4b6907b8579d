/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Finds out whether this CPU suits extra.h.  Without FEAT_FGT, the
 * architecture lets an access to a counter that the CPU lacks be UNDEFINED, be
 * ignored or reach another counter, and no ID register says which.  So Xen
 * makes each such access, under vectors of its own.
 */
#define MAX_COUNTERS    31
#define SYNC_SPX_OFFSET 0x200

        .section .init.text, "ax", %progbits

        /* With DAIF masked, only the synchronous exception can be taken. */
        .balign 2048
vectors:
        .skip   SYNC_SPX_OFFSET
        sub     w1, w1, #1
        mrs     x4, elr_el2
        add     x4, x4, #4
        msr     elr_el2, x4
        eret
        sb

/* bool vpmu_absent_undefined(unsigned int counters), for a stopped PMU. */
ENTRY(vpmu_absent_undefined)
        mrs     x2, daif
        msr     daifset, #0xf
        mrs     x3, vbar_el2
        adr     x4, vectors
        msr     vbar_el2, x4
        isb

        /* w1: the accesses that have yet to fault, four for each counter. */
        mov     w1, #4 * MAX_COUNTERS
        sub     w1, w1, w0, lsl #2
        adr     x4, 1f
        add     x4, x4, w0, uxtw #4
        br      x4
1:
        .irp    n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, \
                17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30
        mrs     x4, pmevcntr\n\()_el0
        mrs     x4, pmevtyper\n\()_el0
        msr     pmevcntr\n\()_el0, xzr
        msr     pmevtyper\n\()_el0, xzr
        .endr

        msr     vbar_el2, x3
        isb
        msr     daif, x2
        cmp     w1, #0
        cset    w0, eq
        ret
ENDPROC(vpmu_absent_undefined)
