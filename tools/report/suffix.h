// SPDX-License-Identifier: MIT
#pragma once

#include <optional>
#include <string_view>

namespace vpmuctl {

// The format that a file's name promises, if it promises one: by the name that `report --format`
// has for it, or else by a name for people, such as "PNG".
std::optional<std::string_view> format_by_suffix(std::string_view path);

}  // namespace vpmuctl
