// SPDX-License-Identifier: MIT
// Code whose every instruction is accounted for. cpu.h describes it.
#include "asm.h"

    .text
GLOBAL(call_in)
    mflr    %r0
    PUSH    %r1, -48(%r1)
    STORE   %r0, 32(%r1)
    mfmsr   %r0
    or      %r0, %r0, %r3
    mtsrr1  %r0
    mtsrr0  %r4
    ADDRESS(%r3, leave)
    mtlr    %r3
    mr      %r3, %r5
    RETURN_FROM_INTERRUPT
GLOBAL(leave)
    sc
GLOBAL(call_in_return)
    LOAD    %r0, 32(%r1)
    addi    %r1, %r1, 48
    mtlr    %r0
    blr

GLOBAL(spin)
    mtctr   %r3
1:  bdnz    1b
    blr

    .balign 2048
GLOBAL(glide)
    mtctr   %r3
1:  .rept 255
    nop
    .endr
    bdnz    1b
    blr

GLOBAL(spin_between)
    mflr    %r11
    mtctr   %r6
    mr      %r12, %r3
    mtlr    %r12
    mr      %r3, %r4
    blrl
1:  bdnz    1b
    mtlr    %r12
    mr      %r3, %r5
    blrl
    mtlr    %r11
    blr

// A register's number is part of the instruction, with its two halves swapped.
.macro stubs opcode
    .set n, 0
    .rept 1024
    .long   \opcode | (3 << 21) | ((n & 31) << 16) | ((n >> 5) << 11)
    blr
    .set n, n + 1
    .endr
.endm

GLOBAL(read_stubs)
    stubs   0x7c0002a6  // mfspr
    stubs   0x7c00029c  // mfpmr
GLOBAL(write_stubs)
    stubs   0x7c0003a6  // mtspr
    stubs   0x7c00039c  // mtpmr
