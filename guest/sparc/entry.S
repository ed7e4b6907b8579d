/* SPDX-License-Identifier: MIT */
/*
 * The guest's start, its traps and its counted loop.  The C code is built with -mflat, so only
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

trap:
	save	%sp, -FRAME, %sp
	rdpr	%tt, %o0
	call	take_trap
	 rdpr	%tpc, %o1
	brnz	%o0, 1f
	 restore
	done
1:	retry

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
