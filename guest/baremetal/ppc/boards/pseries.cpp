// SPDX-License-Identifier: MIT
// A PAPR partition, with the image in the place of its firmware.
#include "boards/board.h"
#include "boards/hash_table.h"
#include "cpu.h"

namespace guest {

constexpr unsigned kHEnter = 0x08, kHGetTermChar = 0x54, kHPutTermChar = 0x58, kDefaultTerminal = 0;

// QEMU's own numbers, which firmware would pass on.
constexpr unsigned kHRtas = 0xf000, kRtasStartCpu = 0x2006;

// QEMU loads a raw image at 0.
asm(".pushsection .padding, \"a\"; .long 0; .popsection");

extern "C" routine start_second_cpu;

// A call's arguments, or its results.
struct Values {
  word r4, r5, r6, r7;
};

static Values hypercall(word call, Values arguments) {
  register word r3 asm("r3") = call;
  register word r4 asm("r4") = arguments.r4;
  register word r5 asm("r5") = arguments.r5;
  register word r6 asm("r6") = arguments.r6;
  register word r7 asm("r7") = arguments.r7;
  asm volatile("sc 1"
               : "+r"(r3), "+r"(r4), "+r"(r5), "+r"(r6), "+r"(r7)
               :
               : "r0", "r8", "r9", "r10", "r11", "r12", "ctr", "xer", "cc", "memory");
  return {r4, r5, r6, r7};
}

static void store_entry(uint64_t index, uint64_t high, uint64_t low) {
  hypercall(kHEnter, {0, index, high, low});
}

void board_init() { map_image(store_entry); }

void board_put(char character) {
  hypercall(kHPutTermChar, {kDefaultTerminal, 1, (word)character << 56, 0});
}

char board_get() {
  static struct {
    word length;
    char text[3 * sizeof(word)];
  } input;
  static unsigned taken;
  while (taken == input.length) {
    const Values values = hypercall(kHGetTermChar, {kDefaultTerminal, 0, 0, 0});
    __builtin_memcpy(&input, &values, sizeof input);
    taken = 0;
  }
  return input.text[taken++];
}

bool board_start_second_cpu(void (*function)()) {
  alignas(16) static word stack[513];
  stack[512] = address_of(function);
  const uint32_t entry = address_of(start_second_cpu), argument = address_of(&stack[512]);
  struct {
    uint32_t token, inputs, outputs, cpu, entry, argument, status;
  } call = {kRtasStartCpu, 3, 1, 1, entry, argument, UINT32_MAX};
  hypercall(kHRtas, {address_of(&call), 0, 0, 0});
  return call.status == 0;
}

}  // namespace guest
