/* SPDX-License-Identifier: MIT */
/* Firmware for mac99 that starts PMC1 on cycles, and resets its own CPU through the OpenPIC. */
	.org	0x100
	lis	%r9, 0x10		/* A word of RAM says whether this is the second start. */
	lwz	%r3, 0(%r9)
	cmpwi	%r3, 0
	bne	.
	stw	%r9, 0(%r9)

	lis	%r4, 0xf280		/* PCI configuration: map the Mac I/O chip, and enable it. */
	lis	%r5, 0xf2c0
	li	%r3, 0x1010
	stwbrx	%r3, 0, %r4
	lis	%r3, 0x8000
	stwbrx	%r3, 0, %r5
	li	%r3, 0x1004
	stwbrx	%r3, 0, %r4
	li	%r3, 2
	addi	%r5, %r5, 4
	stwbrx	%r3, 0, %r5

	li	%r3, 0x40
	mtspr	952, %r3
	lis	%r4, 0x8004
	ori	%r4, %r4, 0x1090
	li	%r3, 1
	stwbrx	%r3, 0, %r4
	b	.
