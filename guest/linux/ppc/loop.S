// SPDX-License-Identifier: MIT
// loop [MILLIONS [a|b|c]]: a loop of exactly MILLIONS million instructions, 30 by default, in the
// function loop_a, loop_b or loop_c. They differ in the length of their bodies. With no C library,
// fewer than 60 instructions run outside the loop. r3 holds the millions that are left.

#ifdef __powerpc64__
#define LOAD ld
#define WORD 8
        .abiversion 2
#else
#define LOAD lwz
#define WORD 4
#endif

#define SYS_EXIT 1
#define SYS_WRITE 4

// A million is one pass of the outer loop, whose own instructions are as many as the body's.
.macro  counted name, length, filler:vararg
\name\()_entry:
        lis     6, (1000000 / \length - 1)@h
        ori     6, 6, (1000000 / \length - 1)@l
        .type   \name, @function
\name:  mtctr   6
1:      .rept   \length - 1
        \filler
        .endr
        bdnz    1b
        .rept   \length - 3
        \filler
        .endr
        addic.  3, 3, -1
        bne     \name
        .size   \name, . - \name
        li      0, SYS_EXIT
        sc
.endm

        .text
        .globl  _start
_start: LOAD    4, WORD * 2(1)
        li      3, 30
        cmpwi   4, 0
        beq     loop_a_entry

        li      3, 0
        lbz     5, 0(4)
1:      addi    5, 5, -'0'
        cmplwi  5, 9
        bgt     usage
        mulli   3, 3, 10
        add     3, 3, 5
        lbzu    5, 1(4)
        cmpwi   5, 0
        bne     1b
        cmpwi   3, 0
        ble     usage

        LOAD    4, WORD * 3(1)
        cmpwi   4, 0
        beq     loop_a_entry
        lbz     5, 0(4)
        cmpwi   5, 'a'
        beq     loop_a_entry
        cmpwi   5, 'b'
        beq     loop_b_entry
        cmpwi   5, 'c'
        beq     loop_c_entry

usage:  bl      2f
1:      .ascii  "usage: loop [MILLIONS [a|b|c]]\n"
        .set    usage_size, . - 1b
        .balign 4
2:      mflr    4
        li      3, 2
        li      5, usage_size
        li      0, SYS_WRITE
        sc
        li      3, 2
        li      0, SYS_EXIT
        sc

        counted loop_a, 10, addi 7, 7, 1
        counted loop_b, 25, xor 7, 7, 6
        counted loop_c, 250, nop  // The quickest to emulate, for long counts.

        .section .note.GNU-stack, "", @progbits
