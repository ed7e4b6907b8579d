// SPDX-License-Identifier: MIT
// QEMU's e500 board. It starts with the image mapped for both modes.
#include "boards/board.h"
#include "cpu.h"

namespace guest {

constexpr unsigned kSprIvpr = 63, kSprIvor0 = 400, kSprIvor35 = 531, kSprMas0 = 624, kSprMas7 = 944;
constexpr unsigned kIvorProgram = 6, kIvorSystemCall = 8, kVectorUnexpected = 0x1000;
constexpr unsigned kUartData = 0, kUartStatus = 5, kUartHasInput = 0x01, kUartHasRoom = 0x20;

constexpr word kDevices = 0xe0000000;  // The low half of their physical address too.
#define UART ((volatile uint8_t*)(kDevices + 0x4500))

static void map_devices() {
  write(kSprMas0, 0x10020000);          // TLB1, entry 2.
  write(kSprMas0 + 1, 0x80000500);      // Valid, 1 MiB.
  write(kSprMas0 + 2, kDevices | 0xa);  // Uncached and guarded.
  write(kSprMas0 + 3, kDevices | 0x5);  // The kernel may read and write.
  write(kSprMas7, 0xf);
  asm volatile("isync; .long 0x7c0007a4; isync" : : : "memory");  // tlbwe
}

void board_init() {
  write(kSprIvpr, 0);
  for (unsigned n = 0; n < 16; ++n) {
    write(kSprIvor0 + n, kVectorUnexpected + 0x20 * n);
  }
  write(kSprIvor0 + kIvorProgram, kVectorProgram);
  write(kSprIvor0 + kIvorSystemCall, kVectorSystemCall);
  write(kSprIvor35, kVectorE500Pmu);
  map_devices();
}

void board_put(char character) {
  while ((UART[kUartStatus] & kUartHasRoom) == 0) {
  }
  UART[kUartData] = character;
}

char board_get() {
  while ((UART[kUartStatus] & kUartHasInput) == 0) {
  }
  return (char)UART[kUartData];
}

bool board_start_second_cpu(void (* /*function*/)()) { return false; }

}  // namespace guest
