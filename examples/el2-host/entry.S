/* SPDX-License-Identifier: MIT */
/* The start, and the way into a guest and out again.  Interrupts are always masked at EL2. */

    .macro host_registers op
    .irp n, 19,20,21,22,23,24,25,26,27,28,29,30
    \op x\n, [sp, #8 * (\n - 19)]
    .endr
    .endm

    .macro guest_registers op
    .irp n, 2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30
    \op x\n, [x0, #8 * \n]
    .endr
    .endm

    .global _start, enter_guest
_start:
    ldr x0, =stack_top
    mov sp, x0
    adr x0, vectors
    msr vbar_el2, x0
    b host_main

enter_guest:
    sub sp, sp, #96
    host_registers str
    msr tpidr_el2, x0
    guest_registers ldr
    ldp x0, x1, [x0]
    eret

/* Returns x1 from enter_guest().  The guest's x0 and x1 are on the stack. */
leave_guest:
    mrs x0, tpidr_el2
    guest_registers str
    ldp x2, x3, [sp], #16
    stp x2, x3, [x0]
    mov x0, x1
    host_registers ldr
    add sp, sp, #96
    ret

    .balign 0x800
vectors:
    .rept 8                     /* From EL2 itself. */
    .balign 0x80
    b host_fault
    .endr
    .irp kind, 0,1,2,3, 0,1,2,3 /* A trap, IRQ, FIQ or SError; from AArch64, then AArch32. */
    .balign 0x80
    stp x0, x1, [sp, #-16]!
    mov x1, #\kind
    b leave_guest
    .endr

    .bss
    .balign 16
    .space 0x4000
stack_top:
