// SPDX-License-Identifier: MIT
#include <stddef.h>

size_t length_of(const char* text) { return __builtin_strlen(text); }
