// SPDX-License-Identifier: MIT
#pragma once

#include <chrono>
#include <iosfwd>
#include <string>
#include <vector>

#include "backends/xen/op.h"

namespace vpmuctl {

struct Streams {
  std::istream& in;
  std::ostream& out;
  std::ostream& err;
};

// As main() does, but with these ways into Xen and this lock.
int run_on(const XenAccess& xen, const Streams& streams, const std::string& lock_path,
           const std::vector<std::string>& words,
           std::chrono::milliseconds lock_patience = std::chrono::seconds(60));

}  // namespace vpmuctl
