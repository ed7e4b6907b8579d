/* SPDX-License-Identifier: MIT */
/*
 * The loop of known length.  It notices that its CPU was taken away by a jump in the time, and
 * counts these without a branch, so that every round has the same number of instructions.
 * arch.cpp holds the lengths.  It is mostly NOPs, which an emulator counts at almost no cost.
 */

    .text
    .balign 4096

/* In: x0 switches to wait for, x1 most rounds, x2 shortest jump.  Out: x0 rounds, x1 switches. */
    .global spin_loop
spin_loop:
    mov x3, #0
    mov x4, #0
    mrs x5, cntvct_el0
1:  mov x6, #20
2:  .rept 498
    nop
    .endr
    subs x6, x6, #1
    b.ne 2b
    mrs x7, cntvct_el0
    sub x5, x7, x5
    cmp x5, x2
    cinc x4, x4, hi
    mov x5, x7
    add x3, x3, #1
    cmp x4, x0
    ccmp x3, x1, #2, lo
    b.lo 1b
    mov x0, x3
    mov x1, x4
    ret

/* The same as a frame's code, between writes of x8 and of x9 to PMCR. */
    .global bracketed_spin_loop
bracketed_spin_loop:
    msr pmcr_el0, x8
    isb
    bl spin_loop
    msr pmcr_el0, x9
    isb
    svc #0
