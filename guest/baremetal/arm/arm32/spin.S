/* SPDX-License-Identifier: MIT */
/* The loop of known length, as in arm64/spin.S.  arch.cpp holds the lengths. */

    .text
    .balign 4096

/* In: r0 switches to wait for, r1 most rounds, r2 shortest jump.  Out: r0 rounds, r1 switches. */
    .global spin_loop
    .type spin_loop, %function
spin_loop:
    push {r4-r7}
    mov r3, #0
    mov r4, #0
    mrrc p15, 1, r5, r6, c14
1:  mov r6, #20
2:  .rept 498
    nop
    .endr
    subs r6, r6, #1
    bne 2b
    mrrc p15, 1, r7, r6, c14
    sub r5, r7, r5
    cmp r5, r2
    addhi r4, r4, #1
    mov r5, r7
    add r3, r3, #1
    cmp r4, r0
    cmplo r3, r1
    blo 1b
    mov r0, r3
    mov r1, r4
    pop {r4-r7}
    bx lr

/* The same as a frame's code, between writes of r8 and of r9 to PMCR, with its stack at r10. */
    .global bracketed_spin_loop
bracketed_spin_loop:
    mov sp, r10
    mcr p15, 0, r8, c9, c12, 0
    isb
    bl spin_loop
    mcr p15, 0, r9, c9, c12, 0
    isb
    svc #0

    .section .note.GNU-stack, "", %progbits
