/* SPDX-License-Identifier: MIT */
/*
 * Firmware for pseries. Its second CPU raises the PMU's interrupt twice in a row, so that a low
 * rate holds the second back, and waits for it at 0x300.
 */
#define MMCR0 795
#define PMAO 0x80

	.org	0x100
	li	%r3, 0
	ori	%r3, %r3, 0xf000	/* H_RTAS */
	li	%r4, 0x180
	sc	1
	b	.

	.org	0x180
	.long	0x2006, 3, 1		/* start-cpu, its arguments and its results */
	.long	1, 0x200, 0, 0

	.org	0x200
	li	%r3, PMAO
	li	%r4, 0
	mtspr	MMCR0, %r3
	mtspr	MMCR0, %r4
	mtspr	MMCR0, %r3
	ori	%r4, %r4, 0x8000	/* MSR[EE] */
	mtmsrd	%r4, 1
	b	1f

	.org	0x300
1:	b	.

	.org	0x900			/* The decrementer: put it off. */
	lis	%r5, 0x7fff
	mtdec	%r5
	rfid

	.org	0xf00
	b	.
