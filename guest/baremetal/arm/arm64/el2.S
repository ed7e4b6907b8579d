/* SPDX-License-Identifier: MIT */
/* The least hypervisor that checks/el2.cpp needs. It leaves each trap's class in TPIDR_EL0. */

#define CLASS_HVC 0x16

    .text

/* Returns at EL1. Changes x1. */
    .global leave_el2
leave_el2:
    mrs x1, currentel
    tbnz x1, #3, 1f
    ret
1:  adr x1, el2_vectors
    msr vbar_el2, x1
    mov x1, #1 << 31            /* EL1 is AArch64. */
    msr hcr_el2, x1
    mov x1, #0x3c5
    msr spsr_el2, x1
    msr elr_el2, x30
    eret

    .global take_el2_trap_class
take_el2_trap_class:
    mrs x0, tpidr_el0
    msr tpidr_el0, xzr
    ret

    .balign 0x800
el2_vectors:
    .space 0x400
    msr tpidr_el2, x2
    mrs x2, esr_el2
    lsr x2, x2, #26
    msr tpidr_el0, x2
    cmp x2, #CLASS_HVC
    b.eq 2f
    mrs x2, elr_el2             /* A trapped instruction is skipped. */
    add x2, x2, #4
    msr elr_el2, x2
    b 4f
2:  msr mdcr_el2, x0
3:  subs x1, x1, #1
    b.hi 3b
4:  mrs x2, tpidr_el2
    eret
