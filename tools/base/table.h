// SPDX-License-Identifier: MIT
#pragma once

#include <string>
#include <vector>

namespace vpmuctl {

using Table = std::vector<std::vector<std::string>>;

// Left-aligned columns.  Pass users' text through quote_if_needed() first.
std::string format_table(const Table& rows);

}  // namespace vpmuctl
