// SPDX-License-Identifier: MIT
// Lines of text on the board's serial port.
#pragma once

typedef unsigned long long number;

// Knows %s, %llu and %llx, the last of which it prints with 0x.
__attribute__((format(printf, 1, 2))) void print(const char* format, ...);

// Ends the report with an error, and stops.
_Noreturn void fatal(const char* text, number detail);

// Waits for a word, and returns the space or line end that follows it. A long word is cut.
char read_word(char* text, unsigned size);
