/* SPDX-License-Identifier: MIT */
/* Linked at 0; entry.S relocates the image to wherever it was loaded. */
ENTRY(image_start)

SECTIONS
{
    . = 0;
    .text : { *(.text.head) *(.text .text.*) }
    .rodata : { *(.rodata .rodata.*) }
    .rela.dyn : ALIGN(8) { relocations_start = .; *(.rela .rela.*) }
    .rel.dyn : ALIGN(8) { *(.rel .rel.*) }
    relocations_end = .;
    .init_array : { constructors_start = .; *(.init_array) constructors_end = .; }

    /* An emulator is slow to write to a page that it has run code from. */
    .data : ALIGN(4096) { *(.data .data.* .got .got.*) image_end = .; }
    .bss : ALIGN(16) { bss_start = .; *(.bss .bss.*) . = ALIGN(16); bss_end = .; }
    ASSERT(. <= 0x100000, "larger than the header in entry.S says")

    /DISCARD/ : { *(.interp .dynamic .dynsym .dynstr .hash .gnu.hash .eh_frame .note.* .ARM.ex*) }
}
