/* SPDX-License-Identifier: MIT */
/*
 * The least hypervisor that can run one privileged guest on QEMU's niagara machine, as its
 * reset.bin.  It has a console and nothing about counters: those calls never reach it.
 * The guest gets the CPU's implementation number in %o0 and its command line in %o1.
 */
#include "sun4v.h"

#define MONITOR 0xfff0000000
#define GUEST_IMAGE (MONITOR + 0x80000) /* openboot.bin */
#define GUEST_RAM 0x80000000
#define GUEST_SIZE 0x20000
#define COMMAND_LINE 0x1f11000000 /* nvram1 */
#define UART 0x1f10000000
#define UART_STATUS 5
#define UART_HAS_INPUT 0x01
#define UART_HAS_ROOM 0x20

	.register %g2, #scratch
	.register %g3, #scratch

/* One entry of the trap table.  Any other trap ends QEMU, once the trap levels run out. */
.macro	entry type, target
	.org	\type * 32, 0
	ba,a	%xcc, \target
.endm

	.text
	entry	1, power_on
	entry	(0x100 + FAST_TRAP), fast_trap
	entry	(0x100 + CORE_TRAP), bad_trap

power_on:
	setx	MONITOR, %g1, %g2
	wrhpr	%g2, 0, %htba

	setx	GUEST_IMAGE, %g1, %g2
	set	GUEST_RAM, %o2
	set	GUEST_SIZE, %g3
1:	subcc	%g3, 8, %g3
	ldx	[%g2 + %g3], %g1
	bnz	%xcc, 1b
	 stx	%g1, [%o2 + %g3]

	rdpr	%ver, %o0
	srlx	%o0, 32, %o0
	and	%o0, 0xff, %o0
	setx	COMMAND_LINE, %g1, %o1

	wrpr	%g0, 1, %tl
	wrhpr	%g0, 0, %htstate
	rdpr	%cwp, %g1
	wrpr	%g1, PSTATE_PRIV << TSTATE_PSTATE_SHIFT, %tstate
	wrpr	%o2, 0, %tnpc
	done

fast_trap:
	setx	UART, %g1, %g2
	cmp	%o5, FAST_PUTCHAR
	be	%xcc, putchar
	 cmp	%o5, FAST_GETCHAR
	be	%xcc, getchar
	 cmp	%o5, FAST_CPU_YIELD
	be	%xcc, yield
	 nop
bad_trap:
	mov	H_EBADTRAP, %o0
	done

putchar:
	ldub	[%g2 + UART_STATUS], %g1
	btst	UART_HAS_ROOM, %g1
	bz	%xcc, putchar
	 nop
	stb	%o0, [%g2]
succeed:
	mov	H_EOK, %o0
	done

getchar:
	ldub	[%g2 + UART_STATUS], %g1
	btst	UART_HAS_INPUT, %g1
	bnz,a	%xcc, succeed
	 ldub	[%g2], %o1
	mov	H_EWOULDBLOCK, %o0
	done

yield:
	set	YIELD_TURNS, %g1
1:	subcc	%g1, 1, %g1
	bnz	%xcc, 1b
	 nop
	ba,a	%xcc, succeed
