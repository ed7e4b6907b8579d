// SPDX-License-Identifier: MIT
// The ways in: reset, a second CPU's start, and exceptions. Kernel and user code share one stack,
// and addresses are the same with translation on and off.
#include "asm.h"

// Above the linkage area, and below the 288 bytes that a leaf function may be using.
#define SLOT(n) (32 + (n) * WORD)
#define FRAME 512
#define TRAP SLOT(16)  // A Trap of cpu.h.

    .section .vectors, "ax"
GLOBAL(start)
    ADDRESS(%r3, bss_start - 4)
    ADDRESS(%r1, stack_top - 64)
    li      %r0, 0
1:  stwu    %r0, 4(%r3)
    cmplw   %r3, %r1
    blt     1b
    ADDRESS(%r12, guest_main)
    b       2f

// r3 points to the top of its stack, which holds the function to run.
GLOBAL(start_second_cpu)
    LOAD    %r12, 0(%r3)
    addi    %r1, %r3, -64

    // The state that an exception leaves too, with the vectors at 0.
2:  li      %r0, 0x1000  // MSR[ME]
    mtmsr   %r0
    mtctr   %r12
    bctr

    .set vector, 0x200
    .rept (0x1800 - 0x200) / 0x20
    .org vector - 0x100
    .if vector == 0xc00
    b       call_in_return
    .else
    PUSH    %r1, -FRAME(%r1)
    STORE   %r0, SLOT(0)(%r1)
    li      %r0, vector
    b       exception
    .endif
    .set vector, vector + 0x20
    .endr

.macro each_volatile operation
    .irp n, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12
    \operation \n, SLOT(\n)(%r1)
    .endr
.endm

.macro save name, place
    mf\name %r0
    STORE   %r0, \place(%r1)
.endm

.macro restore name, place
    LOAD    %r0, \place(%r1)
    mt\name %r0
.endm

exception:
    STORE   %r0, TRAP(%r1)
    each_volatile STORE
    save    lr, SLOT(1)
    save    ctr, SLOT(2)
    save    cr, SLOT(13)
    save    xer, SLOT(14)
    save    srr0, SLOT(17)
    save    srr1, SLOT(18)
    addi    %r3, %r1, TRAP
    bl      cpu_trap
    nop
    restore lr, SLOT(1)
    restore ctr, SLOT(2)
    restore cr, SLOT(13)
    restore xer, SLOT(14)
    restore srr0, SLOT(17)
    restore srr1, SLOT(18)
    each_volatile LOAD
    LOAD    %r0, SLOT(0)(%r1)
    addi    %r1, %r1, FRAME
    RETURN_FROM_INTERRUPT
