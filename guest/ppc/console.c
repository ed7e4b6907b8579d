// SPDX-License-Identifier: MIT
#include "console.h"

#include <stdarg.h>

#include "boards/board.h"

static void put_text(const char* text) {
  while (*text != '\0') {
    board_put(*text++);
  }
}

static void put_digits(number value, unsigned base) {
  if (value >= base) {
    put_digits(value / base, base);
  }
  board_put("0123456789abcdef"[value % base]);
}

void print(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  for (const char* at = format; *at != '\0'; ++at) {
    if (*at != '%') {
      board_put(*at);
    } else if (*++at == 's') {
      put_text(va_arg(arguments, const char*));
    } else {
      at += 2;
      put_text(*at == 'x' ? "0x" : "");
      put_digits(va_arg(arguments, number), *at == 'x' ? 16 : 10);
    }
  }
  va_end(arguments);
}

void fatal(const char* text, number detail) {
  print("error %s %llx\nend\n", text, detail);
  for (;;) {
  }
}

char read_word(char* text, unsigned size) {
  unsigned length = 0;
  for (;;) {
    const char character = board_get();
    if (character == ' ' || character == '\r' || character == '\n') {
      text[length] = '\0';
      return character;
    }
    if (length + 1 < size) {
      text[length++] = character;
    }
  }
}
