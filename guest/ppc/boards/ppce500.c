// SPDX-License-Identifier: MIT
// QEMU's e500 board. It starts with the image mapped for both modes.
#include "boards/board.h"
#include "cpu.h"

enum { SPR_IVPR = 63, SPR_IVOR0 = 400, SPR_IVOR35 = 531, SPR_MAS0 = 624, SPR_MAS7 = 944 };
enum { IVOR_PROGRAM = 6, IVOR_SYSTEM_CALL = 8, VECTOR_UNEXPECTED = 0x1000 };
enum { UART_DATA = 0, UART_STATUS = 5, UART_HAS_INPUT = 0x01, UART_HAS_ROOM = 0x20 };

#define DEVICES ((word)0xe0000000)  // The low half of their physical address too.
#define UART ((volatile uint8_t*)(DEVICES + 0x4500))

static void map_devices(void) {
  write(SPR_MAS0, 0x10020000);         // TLB1, entry 2.
  write(SPR_MAS0 + 1, 0x80000500);     // Valid, 1 MiB.
  write(SPR_MAS0 + 2, DEVICES | 0xa);  // Uncached and guarded.
  write(SPR_MAS0 + 3, DEVICES | 0x5);  // The kernel may read and write.
  write(SPR_MAS7, 0xf);
  __asm__ volatile("isync; .long 0x7c0007a4; isync" : : : "memory");  // tlbwe
}

void board_init(void) {
  write(SPR_IVPR, 0);
  for (unsigned n = 0; n < 16; ++n) {
    write(SPR_IVOR0 + n, VECTOR_UNEXPECTED + 0x20 * n);
  }
  write(SPR_IVOR0 + IVOR_PROGRAM, VECTOR_PROGRAM);
  write(SPR_IVOR0 + IVOR_SYSTEM_CALL, VECTOR_SYSTEM_CALL);
  write(SPR_IVOR35, VECTOR_E500_PMU);
  map_devices();
}

void board_put(char character) {
  while ((UART[UART_STATUS] & UART_HAS_ROOM) == 0) {
  }
  UART[UART_DATA] = character;
}

char board_get(void) {
  while ((UART[UART_STATUS] & UART_HAS_INPUT) == 0) {
  }
  return (char)UART[UART_DATA];
}

bool board_start_second_cpu(void (*function)(void)) {
  (void)function;
  return false;
}
