// SPDX-License-Identifier: MIT
#include "base/memory.h"

#include <cstdio>
#include <cstdlib>
#include <exception>
#include <new>

#include "base/error.h"

namespace vpmuctl {

void explain_fatal_lack_of_memory() {
  static const std::terminate_handler usual = std::get_terminate();
  std::set_terminate([] {
    try {
      if (std::current_exception()) {
        throw;
      }
    } catch (const std::bad_alloc&) {
      std::fputs("vpmuctl: error: there is not enough memory\n", stderr);
      std::_Exit(static_cast<int>(Status::kFailed));
    } catch (...) {
      usual();
    }
    usual();
  });
}

}  // namespace vpmuctl
