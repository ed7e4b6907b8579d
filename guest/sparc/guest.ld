/* SPDX-License-Identifier: MIT */
ENTRY(start)
SECTIONS {
  . = 0x80000000;
  /* One section, so that the image holds its own zeroed data. */
  .image : { *(.text.start) *(.text*) *(.rodata*) *(.data*) *(.bss*) }
  ASSERT(SIZEOF(.image) <= 0x20000, "the monitor copies only GUEST_SIZE bytes")
  /DISCARD/ : { *(.note*) *(.comment) *(.eh_frame) }
}
