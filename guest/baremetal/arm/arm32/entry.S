/* SPDX-License-Identifier: MIT */
/* Entry in Supervisor or Hyp mode with the MMU off, as a zImage. */

#define STACK_SIZE 0x8000
#define MODE_IRQ   0x12
#define MODE_SVC   0x13

    .macro address reg, symbol
    movw \reg, #:lower16:(\symbol) - (9f + 8)
    movt \reg, #:upper16:(\symbol) - (9f + 8)
9:  add \reg, pc, \reg
    .endm

    .macro set_up_cpu stack
    address r1, (\stack + STACK_SIZE)
    cps #MODE_IRQ
    sub sp, r1, #STACK_SIZE * 3 / 4
    cps #MODE_SVC
    mov sp, r1
    address r1, vectors
    mcr p15, 0, r1, c12, c0, 0  /* VBAR */
    mov r1, #0
    mcr p15, 0, r1, c13, c0, 4  /* No frame is running: see exceptions.S. */
    mov r1, #2
    mcr p15, 0, r1, c14, c1, 0  /* CNTKCTL: User mode may read the virtual count. */
    isb
    .endm

    .section .text.head, "ax"
    .global image_start
image_start:
    b boot
    .org 0x24
    .long 0x016f2818
    .long 0                     /* At any address. */
    .long image_end - . + 0x2c   /* The size. */

/* r2: the device tree. */
boot:
    mov r0, r2
    adr r1, image_start
    address r2, relocations_start
    address r3, relocations_end
1:  ldr r4, [r2], #8            /* All are R_ARM_RELATIVE. */
    ldr r5, [r1, r4]
    add r5, r5, r1
    str r5, [r1, r4]
    cmp r2, r3
    blo 1b

    address r2, bss_start
    address r3, bss_end
    mov r4, #0
2:  str r4, [r2], #4
    cmp r2, r3
    blo 2b

    bl leave_el2
    set_up_cpu boot_stack
    b guest_main

/* r0: the function to run. */
    .global secondary_entry
    .hidden secondary_entry
    .type secondary_entry, %function
secondary_entry:
    set_up_cpu secondary_stack
    bx r0

/* libgcc's division calls it for a zero divisor. */
    .global raise
    .type raise, %function
raise:
    udf #0

    .bss
    .balign 16
boot_stack:
    .space STACK_SIZE
secondary_stack:
    .space STACK_SIZE

    .section .note.GNU-stack, "", %progbits
