// SPDX-License-Identifier: MIT
#pragma once

#include <uuid/uuid.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>

namespace vpmuctl {

using Uuid = std::array<uint8_t, sizeof(uuid_t)>;

inline constexpr Uuid kNilUuid{};

inline std::optional<Uuid> parse_uuid(const std::string& text) {
  Uuid uuid;
  return uuid_parse(text.c_str(), uuid.data()) == 0 ? std::optional(uuid) : std::nullopt;
}

inline std::string format_uuid(const Uuid& uuid) {
  std::array<char, UUID_STR_LEN> text{};
  uuid_unparse_lower(uuid.data(), text.data());
  return text.data();
}

}  // namespace vpmuctl
