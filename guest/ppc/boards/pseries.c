// SPDX-License-Identifier: MIT
// A PAPR partition, with the image in the place of its firmware.
#include "boards/board.h"
#include "boards/hash_table.h"
#include "cpu.h"

enum { H_ENTER = 0x08, H_GET_TERM_CHAR = 0x54, H_PUT_TERM_CHAR = 0x58, DEFAULT_TERMINAL = 0 };

// QEMU's own numbers, which firmware would pass on.
enum { H_RTAS = 0xf000, RTAS_START_CPU = 0x2006 };

// QEMU loads a raw image at 0.
__asm__(".pushsection .padding, \"a\"; .long 0; .popsection");

routine start_second_cpu;

// `values` holds the arguments, and then the results.
static void hypercall(word call, word values[4]) {
  register word r3 __asm__("r3") = call;
  register word r4 __asm__("r4") = values[0];
  register word r5 __asm__("r5") = values[1];
  register word r6 __asm__("r6") = values[2];
  register word r7 __asm__("r7") = values[3];
  __asm__ volatile("sc 1"
                   : "+r"(r3), "+r"(r4), "+r"(r5), "+r"(r6), "+r"(r7)
                   :
                   : "r0", "r8", "r9", "r10", "r11", "r12", "ctr", "xer", "cc", "memory");
  values[0] = r4;
  values[1] = r5;
  values[2] = r6;
  values[3] = r7;
}

static void store_entry(uint64_t index, uint64_t high, uint64_t low) {
  hypercall(H_ENTER, (word[]){0, index, high, low});
}

void board_init(void) { map_image(store_entry); }

void board_put(char character) {
  hypercall(H_PUT_TERM_CHAR, (word[]){DEFAULT_TERMINAL, 1, (word)character << 56, 0});
}

char board_get(void) {
  static struct {
    word length;
    char text[3 * sizeof(word)];
  } input;
  static unsigned taken;
  while (taken == input.length) {
    word values[4] = {DEFAULT_TERMINAL};
    hypercall(H_GET_TERM_CHAR, values);
    __builtin_memcpy(&input, values, sizeof input);
    taken = 0;
  }
  return input.text[taken++];
}

bool board_start_second_cpu(void (*function)(void)) {
  static _Alignas(16) word stack[513];
  stack[512] = (word)function;
  struct {
    uint32_t token, inputs, outputs, cpu, entry, argument, status;
  } call = {RTAS_START_CPU, 3, 1, 1, (word)start_second_cpu, (word)&stack[512], UINT32_MAX};
  hypercall(H_RTAS, (word[]){(word)&call, 0, 0, 0});
  return call.status == 0;
}
