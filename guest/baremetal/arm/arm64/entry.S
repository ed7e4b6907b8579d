/* SPDX-License-Identifier: MIT */
/* Entry at EL1 or EL2 with the MMU off, by Linux's arm64 boot protocol. */

#define STACK_SIZE 0x8000

    .macro address reg, symbol
    adrp \reg, \symbol
    add \reg, \reg, :lo12:\symbol
    .endm

    .macro set_up_cpu stack
    address x1, \stack + STACK_SIZE
    mov sp, x1
    address x1, vectors
    msr vbar_el1, x1
    msr tpidr_el1, xzr          /* No frame is running: see exceptions.S. */
    mov x1, #2
    msr cntkctl_el1, x1         /* EL0 may read the virtual count. */
    isb
    .endm

    .section .text.head, "ax"
    .global image_start
image_start:
    b boot
    .long 0
    .quad 0                     /* Load offset. */
    .quad 0x100000              /* Memory needed; image.ld checks it. */
    .quad 8                     /* Little-endian, at any 2 MiB boundary. */
    .quad 0, 0, 0
    .ascii "ARM\x64"
    .long 0

/* x0: the device tree. */
boot:
    adr x1, image_start
    address x2, relocations_start
    address x3, relocations_end
1:  ldr x4, [x2], #16           /* All are R_AARCH64_RELATIVE. */
    ldr x5, [x2], #8
    add x5, x5, x1
    str x5, [x1, x4]
    cmp x2, x3
    b.lo 1b

    address x2, bss_start
    address x3, bss_end
2:  stp xzr, xzr, [x2], #16
    cmp x2, x3
    b.lo 2b

    bl leave_el2
    set_up_cpu boot_stack
    b guest_main

/* x0: the function to run. */
    .global secondary_entry
secondary_entry:
    set_up_cpu secondary_stack
    br x0

    .bss
    .balign 16
boot_stack:
    .space STACK_SIZE
secondary_stack:
    .space STACK_SIZE
