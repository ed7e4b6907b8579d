// SPDX-License-Identifier: MIT
// What the compiler calls, even when freestanding.
#include <stddef.h>

void* memcpy(void* destination, const void* source, size_t size) {
  for (size_t i = 0; i < size; ++i) {
    ((char*)destination)[i] = ((const char*)source)[i];
  }
  return destination;
}

void* memset(void* destination, int value, size_t size) {
  for (size_t i = 0; i < size; ++i) {
    ((char*)destination)[i] = (char)value;
  }
  return destination;
}
