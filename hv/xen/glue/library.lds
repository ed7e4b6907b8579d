/* SPDX-License-Identifier: GPL-2.0-only */
/* C++ gives each inline function a section, which xen.lds would leave out. */
SECTIONS
{
    .text : { *(.text .text.*) }
    .rodata : { *(.rodata .rodata.*) }
    /DISCARD/ : { *(.ARM.exidx* .ARM.extab*) }
}
