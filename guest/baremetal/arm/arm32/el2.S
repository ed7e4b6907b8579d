/* SPDX-License-Identifier: MIT */
/* The least hypervisor that checks/el2.cpp needs. It leaves each trap's class in TPIDRURW. */

#define CLASS_HVC 0x12
#define MODE_HYP  0x1a

    .arch armv7ve
    .text

/* Returns in Supervisor mode. Changes r1. */
    .global leave_el2
    .type leave_el2, %function
leave_el2:
    mrs r1, cpsr
    and r1, r1, #0x1f
    cmp r1, #MODE_HYP
    bxne lr
    adr r1, el2_vectors
    mcr p15, 4, r1, c12, c0, 0  /* HVBAR */
    mov r1, #0x1d3
    msr spsr_cxsf, r1
    msr elr_hyp, lr
    eret

    .global take_el2_trap_class
    .type take_el2_trap_class, %function
take_el2_trap_class:
    mrc p15, 0, r0, c13, c0, 2
    mov r1, #0
    mcr p15, 0, r1, c13, c0, 2
    bx lr

/* Hyp mode's own SP is the scratch register. */
    .balign 32
el2_vectors:
    .space 0x14
    mrc p15, 4, sp, c5, c2, 0   /* HSR */
    lsr sp, sp, #26
    mcr p15, 0, sp, c13, c0, 2
    cmp sp, #CLASS_HVC
    beq 1f
    mrs sp, elr_hyp             /* A trapped instruction is skipped. */
    add sp, sp, #4
    msr elr_hyp, sp
    eret
1:  mcr p15, 4, r0, c1, c1, 1   /* HDCR */
2:  subs r1, r1, #1
    bhi 2b
    eret

    .section .note.GNU-stack, "", %progbits
