// SPDX-License-Identifier: MIT
#pragma once

#include <string>
#include <string_view>

#include "base/text.h"

namespace vpmuctl {

// Valid UTF-8 on one line, as XML, protobuf and Prometheus need: control characters and stray
// bytes become escapes such as \x1b.  Quotes and backslashes stay, for each format to deal with.
inline std::string printable(std::string_view text) {
  const std::string quoted = quote(text);
  std::string result;
  for (size_t i = 1; i + 1 < quoted.size(); ++i) {
    if (quoted[i] == '\\' && (quoted[i + 1] == '\\' || quoted[i + 1] == '"')) {
      ++i;
    }
    result += quoted[i];
  }
  return result;
}

}  // namespace vpmuctl
