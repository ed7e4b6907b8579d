// SPDX-License-Identifier: MIT
// A Power Mac with a G3, G4 or G5, and no firmware: the serial port is in an unconfigured PCI
// device.
#include "boards/board.h"
#include "boards/hash_table.h"
#include "cpu.h"

namespace guest {

asm(".pushsection .rom, \"ax\"; ba start; .popsection");

constexpr unsigned kPciId = 0, kPciCommand = 4, kPciBar = 0x10, kPciMemoryOn = 2,
                   kKeylargo = 0x0022106b;
constexpr unsigned kEsccReceive = 3, kEsccTransmit = 5, kEsccHasInput = 1;

constexpr word kMacIo = 0x80000000;
#define ESCC_CONTROL (*(volatile uint8_t*)(kMacIo + 0x13020))
#define ESCC_DATA (*(volatile uint8_t*)(kMacIo + 0x13030))

#ifdef __powerpc64__
constexpr word kBridge = 0xf0000000;
constexpr unsigned kSprSdr1 = 25, kHashTable = 0x100000;

static void store_entry(uint64_t index, uint64_t high, uint64_t low) {
  volatile uint64_t* entry = (uint64_t*)kHashTable + 2 * index;
  entry[1] = low;
  entry[0] = high;
}

static void prepare_user_mode() {
  write(kSprSdr1, kHashTable);
  map_image(store_entry);
}
#else
constexpr word kBridge = 0xf2000000;

static void prepare_user_mode() {}
#endif

// The register is little-endian, and the window on it is eight bytes wide.
static volatile uint32_t* pci_config(unsigned slot, unsigned reg) {
  *(volatile uint32_t*)(kBridge + 0x800000) = __builtin_bswap32(1U << slot | reg);
  return (volatile uint32_t*)(kBridge + 0xc00000 + (reg & 4));
}

void board_init() {
  for (unsigned slot = 11; slot < 32; ++slot) {
    if (*pci_config(slot, kPciId) == __builtin_bswap32(kKeylargo)) {
      *pci_config(slot, kPciBar) = __builtin_bswap32(kMacIo);
      *pci_config(slot, kPciCommand) = __builtin_bswap32(kPciMemoryOn);
    }
  }
  ESCC_CONTROL = kEsccReceive;
  ESCC_CONTROL = 0xc1;  // Eight bits, on.
  ESCC_CONTROL = kEsccTransmit;
  ESCC_CONTROL = 0x68;  // The same.
  (void)ESCC_DATA;      // Only a read makes QEMU look for input.
  prepare_user_mode();
}

void board_put(char character) { ESCC_DATA = character; }

char board_get() {
  while ((ESCC_CONTROL & kEsccHasInput) == 0) {
  }
  return (char)ESCC_DATA;
}

bool board_start_second_cpu(void (* /*function*/)()) { return false; }

}  // namespace guest
