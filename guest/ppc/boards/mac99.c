// SPDX-License-Identifier: MIT
// A Power Mac with a G3, G4 or G5, and no firmware: the serial port is in an unconfigured PCI
// device.
#include "boards/board.h"
#include "cpu.h"

__asm__(".pushsection .rom, \"ax\"; ba start; .popsection");

enum { PCI_ID = 0, PCI_COMMAND = 4, PCI_BAR = 0x10, PCI_MEMORY_ON = 2, KEYLARGO = 0x0022106b };
enum { ESCC_RECEIVE = 3, ESCC_TRANSMIT = 5, ESCC_HAS_INPUT = 1 };

#define MAC_IO ((word)0x80000000)
#define ESCC_CONTROL (*(volatile uint8_t*)(MAC_IO + 0x13020))
#define ESCC_DATA (*(volatile uint8_t*)(MAC_IO + 0x13030))

#ifdef __powerpc64__
#include "boards/hash_table.h"

#define BRIDGE ((word)0xf0000000)
enum { SPR_SDR1 = 25, HASH_TABLE = 0x100000 };

static void store_entry(uint64_t index, uint64_t high, uint64_t low) {
  volatile uint64_t* entry = (uint64_t*)HASH_TABLE + 2 * index;
  entry[1] = low;
  entry[0] = high;
}

static void prepare_user_mode(void) {
  write(SPR_SDR1, HASH_TABLE);
  map_image(store_entry);
}
#else
#define BRIDGE ((word)0xf2000000)

static void prepare_user_mode(void) {}
#endif

// The register is little-endian, and the window on it is eight bytes wide.
static volatile uint32_t* pci_config(unsigned slot, unsigned reg) {
  *(volatile uint32_t*)(BRIDGE + 0x800000) = __builtin_bswap32(1U << slot | reg);
  return (volatile uint32_t*)(BRIDGE + 0xc00000 + (reg & 4));
}

void board_init(void) {
  for (unsigned slot = 11; slot < 32; ++slot) {
    if (*pci_config(slot, PCI_ID) == __builtin_bswap32(KEYLARGO)) {
      *pci_config(slot, PCI_BAR) = __builtin_bswap32(MAC_IO);
      *pci_config(slot, PCI_COMMAND) = __builtin_bswap32(PCI_MEMORY_ON);
    }
  }
  ESCC_CONTROL = ESCC_RECEIVE;
  ESCC_CONTROL = 0xc1;  // Eight bits, on.
  ESCC_CONTROL = ESCC_TRANSMIT;
  ESCC_CONTROL = 0x68;  // The same.
  (void)ESCC_DATA;      // Only a read makes QEMU look for input.
  prepare_user_mode();
}

void board_put(char character) { ESCC_DATA = character; }

char board_get(void) {
  while ((ESCC_CONTROL & ESCC_HAS_INPUT) == 0) {
  }
  return (char)ESCC_DATA;
}

bool board_start_second_cpu(void (*function)(void)) {
  (void)function;
  return false;
}
