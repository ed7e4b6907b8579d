/* SPDX-License-Identifier: MIT */
ENTRY(start)
SECTIONS {
  . = 0x80000000;
  .text : { *(.text.start) *(.text*) *(.rodata*) }
  .init_array : { constructors_start = .; *(.init_array) constructors_end = .; }
  .traps : { *(.traps) }
  /* One section, so that the image holds its own zeroed data. */
  .data : { *(.data*) *(.bss*) }
  ASSERT(. - start <= 0x20000, "the monitor copies only GUEST_SIZE bytes")
  /DISCARD/ : { *(.note*) *(.comment) *(.eh_frame) }
}
