/* SPDX-License-Identifier: MIT */
/* The exception vectors, and running code from a Frame (frame.h) until its next exception. */

#define FRAME_PC     60
#define FRAME_VECTOR 68
#define FRAME_STACK  72
#define MODE_SVC     0x13

/* TPIDRPRW points to the frame while it runs.  The exception's mode needs no stack for this. */
    .macro leave vector
leave_\vector:
    mrc p15, 0, sp, c13, c0, 4
    cmp sp, #0
    stmne sp, {r0-r14}^
    mov r1, #\vector
    b leave_frame
    .endm

    .text
    .balign 32
    .global vectors
vectors:
    b leave_0
    b leave_4
    b leave_8
    b leave_12
    b leave_16
    b leave_20
    b interrupt
    b leave_28

    .irp vector, 0, 4, 8, 12, 16, 20, 28
    leave \vector
    .endr

/* Leaves the interrupted PC where interrupted_pc() finds it. */
interrupt:
    sub lr, lr, #4
    mcr p15, 0, lr, c13, c0, 3
    push {r0-r3, r12, lr}
    bl guest_interrupt
    ldm sp!, {r0-r3, r12, pc}^

/*
 * The handler of an undefined instruction ends the frame, whose CPSR is then the handler's.
 * r0 and r1 are the SCTLR and VBAR to go back to; r2 and r3 get the LR and SPSR that it found.
 */
    .macro telling name
    .balign 32
    .global \name
    .hidden \name
\name:
    .long 0
    mov r2, lr
    mrs r3, spsr
    mcr p15, 0, r0, c1, c0, 0
    mcr p15, 0, r1, c12, c0, 0
    isb
    svc #0
    .endm

    .syntax unified
    .thumb
    telling telling_vectors_t32
    .arm
    telling telling_vectors_a32

/* void run_frame(Frame*) */
    .global run_frame
    .type run_frame, %function
run_frame:
    mrs r3, cpsr
    push {r3-r11, lr}
    cpsid i
    str sp, [r0, #FRAME_STACK]
    mcr p15, 0, r0, c13, c0, 4
    add sp, r0, #FRAME_PC
    mov lr, r0
    ldm lr, {r0-r14}^
    rfeia sp

/* sp: the frame, or 0.  r1: the vector's offset. */
leave_frame:
    movs r0, sp
    mov r2, lr
    mrs r3, spsr
    cps #MODE_SVC
    beq unexpected
    str r2, [r0, #FRAME_PC]
    str r3, [r0, #FRAME_PC + 4]
    str r1, [r0, #FRAME_VECTOR]
    ldr sp, [r0, #FRAME_STACK]
    mov r1, #0
    mcr p15, 0, r1, c13, c0, 4
    pop {r3-r11, lr}
    msr cpsr_xc, r3
    bx lr

unexpected:
    mov r0, r1
    ldr r1, 2f
1:  add r1, pc, r1
    sub r1, r2, r1
    b guest_fault
2:  .long image_start - (1b + 8)

    .section .note.GNU-stack, "", %progbits
