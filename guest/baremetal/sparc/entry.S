/* SPDX-License-Identifier: MIT */
/*
 * The guest's start, its traps and its counted loop.  The C++ code is built with -mflat, so only
 * a trap takes a register window and none is ever spilled.
 */
#include "sun4v.h"

#define STACK_BIAS 2047
#define FRAME 192

	.section .text.start, "ax"
	.global	start
start:
	wrpr	%g0, 6, %cansave
	wrpr	%g0, 0, %canrestore
	wrpr	%g0, 0, %otherwin
	wrpr	%g0, 7, %cleanwin
	set	trap_table, %g1
	wrpr	%g1, 0, %tba
	set	stack_top - STACK_BIAS - FRAME, %sp
	call	guest_main
	 wrpr	%g0, PSTATE_PRIV | PSTATE_IE, %pstate
1:	ba,a	%xcc, 1b

	.text
	.global	spin, spin_end
spin:
	subcc	%o0, 1, %o0
	bnz	%xcc, spin
	 nop
spin_end:
	retl
	 nop

	.global	spin_with_pcr
spin_with_pcr:
	wr	%o1, 0, %pcr
1:	subcc	%o0, 1, %o0
	bnz	%xcc, 1b
	 nop
	wr	%g0, 0, %pcr
	retl
	 nop

/* One form of an access, on PCR and on PIC.  `bits` are all but the register's number. */
.macro	form bits, shift
	.irp	asr, 16, 17
	.word	\bits | \asr << \shift
	retl
	 nop
	nop
	.endr
.endm

#define RD (0x81400000 | 8 << 25) /* To %o0. */
#define WR (0x81800000 | 9 << 14) /* From %o1. */
#define IMMEDIATE (1 << 13)

	.global	make_access
make_access:
	set	forms, %g1
	sllx	%o0, 4, %o0
	jmp	%g1 + %o0
	 nop
forms:
	form	RD, 14
	form	(WR | 10), 25 /* With %o2. */
	form	(WR | IMMEDIATE), 25
	form	(WR | IMMEDIATE | 0x1fff), 25
	form	(RD & ~(31 << 25)), 14 /* To %g0. */
	/* With reserved bits set. */
	form	(RD | IMMEDIATE), 14
	form	(RD | 0x1fff), 14
	form	(WR | 0x1fe0), 25

trap:
	save	%sp, -FRAME, %sp
	rdpr	%tt, %o0
	call	take_trap
	 rdpr	%tpc, %o1
	brnz	%o0, 1f
	 restore
	done
1:	retry

	.section .traps, "ax"
	.balign	0x8000
trap_table:
	.rept	1024
	ba,a	%xcc, trap
	.balign	32
	.endr

	.bss
	.balign	16
	.skip	0x4000
stack_top:
