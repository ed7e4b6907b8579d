/* SPDX-License-Identifier: MIT */
/* Linked where the exception vectors are. On mac99 QEMU puts something of its own at 0. */
ENTRY(start)

SECTIONS
{
    .padding 0 : { *(.padding) }
    .vectors 0x100 : { *(.vectors) }
    .text : { *(.text .text.* .sfpr .glink) }
    .rodata : { *(.rodata .rodata.* .sdata2) }
    .init_array : { constructors_start = .; *(.init_array) constructors_end = .; }

    /* An emulator is slow to write to a page that it has run code from. */
    .data : ALIGN(4096) { *(.data .data.* .sdata .sdata.*) }
    .got : ALIGN(256) { *(.got .toc) }
    .bss : ALIGN(16) {
        bss_start = .;
        *(.sbss .sbss.* .bss .bss.*)
        . = ALIGN(16) + 0x4000;
        stack_top = .;
    }
    ASSERT(. <= 0x40000, "larger than kMappedPages in boards/hash_table.h")

    .rom 0xfff00100 : { *(.rom) }
    /DISCARD/ : { *(.eh_frame .note.*) }
}
