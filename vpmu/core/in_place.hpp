// SPDX-License-Identifier: MIT
#pragma once

#include <stddef.h>

namespace vpmu {

// Lets `new (storage) T` build a T in the port's memory without the standard library's <new>.
struct InPlace {
  static void* operator new(size_t, void* storage) { return storage; }
};

}  // namespace vpmu
