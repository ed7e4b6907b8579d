/* SPDX-License-Identifier: MIT */
/* The exception vectors, and running code from a Frame (frame.h) until its next exception. */

#define FRAME_X30    240
#define FRAME_PC     256
#define FRAME_ESR    272

/* Applies ldp or stp to consecutive pairs of registers, each at 8 times its number from base. */
    .macro pairs op, base, first, second, rest:vararg
    \op x\first, x\second, [\base, #8 * \first]
    .ifnb \rest
    pairs \op, \base, \rest
    .endif
    .endm

    .macro frame_registers op
    pairs \op, x0, 2,3, 4,5, 6,7, 8,9, 10,11, 12,13, 14,15, 16,17, 18,19, 20,21, 22,23, 24,25
    pairs \op, x0, 26,27, 28,29
    .endm

    .macro callee_saved op
    pairs \op, sp, 19,20, 21,22, 23,24, 25,26, 27,28, 29,30
    .endm

    .macro caller_saved op
    pairs \op, sp, 0,1, 2,3, 4,5, 6,7, 8,9, 10,11, 12,13, 14,15, 16,17
    \op x18, x30, [sp, #8 * 18]
    .endm

    .macro leave_vector
    .balign 0x80
0:  stp x0, x1, [sp, #-16]!
    mov x1, #0b - vectors
    b leave_frame
    .endm

    .text
    .balign 0x800
    .global vectors
vectors:
    .rept 5
    leave_vector
    .endr

    .balign 0x80                /* An interrupt at EL1. Frames run with interrupts masked. */
    sub sp, sp, #160
    caller_saved stp
    bl guest_interrupt
    caller_saved ldp
    add sp, sp, #160
    eret

    .rept 10
    leave_vector
    .endr

/*
 * The handler of a synchronous exception ends the frame, whose PSTATE is then the handler's.
 * x0 and x1 are the ELR and SPSR that it found.
 */
    .balign 0x800
    .global telling_vectors
    .hidden telling_vectors
telling_vectors:
    .rept 4
    .balign 0x200
    mrs x0, elr_el1
    mrs x1, spsr_el1
    adr x2, vectors
    msr vbar_el1, x2
    isb
    svc #0
    .endr

/* void run_frame(Frame*).  TPIDR_EL1 points to the frame while it runs. */
    .global run_frame
run_frame:
    sub sp, sp, #256
    callee_saved stp
    mrs x1, daif
    str x1, [sp]
    msr daifset, #0xf
    msr tpidr_el1, x0
    ldp x1, x2, [x0, #FRAME_PC]
    msr elr_el1, x1
    msr spsr_el1, x2
    ldp x30, x1, [x0, #FRAME_X30]
    msr sp_el0, x1
    frame_registers ldp
    ldp x0, x1, [x0]
    eret

/* x1: the vector's offset.  The interrupted x0 and x1 are on the stack. */
leave_frame:
    mrs x0, tpidr_el1
    cbz x0, unexpected
    msr tpidr_el1, xzr
    frame_registers stp
    mrs x2, esr_el1
    stp x2, x1, [x0, #FRAME_ESR]
    ldp x2, x3, [sp], #16
    stp x2, x3, [x0]
    mrs x2, sp_el0
    stp x30, x2, [x0, #FRAME_X30]
    mrs x2, elr_el1
    mrs x3, spsr_el1
    stp x2, x3, [x0, #FRAME_PC]
    ldr x1, [sp]
    msr daif, x1
    callee_saved ldp
    add sp, sp, #256
    ret

unexpected:
    mrs x0, esr_el1
    mrs x1, elr_el1
    adr x2, image_start
    sub x1, x1, x2
    b guest_fault
