// SPDX-License-Identifier: MIT
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace vpmuctl {

// A JSON value.  It exists so that only json.cpp compiles nlohmann/json.hpp.
class Json {
 public:
  using Array = std::vector<Json>;

  Json();  // null
  Json(bool value);
  Json(uint64_t value);
  Json(double value);
  Json(const std::string& value);
  Json(const Array& items);
  Json(const char* value) : Json(std::string(value)) {}
  template <std::unsigned_integral T>
  Json(T value) : Json(uint64_t{value}) {}
  template <typename T>
  Json(const std::optional<T>& value) : Json(value ? Json(*value) : Json()) {}

  static Json object(std::initializer_list<std::pair<const char*, Json>> members);

  // This object's members, followed by the other's.
  Json with(const Json& other) const;

  std::string dump(bool compact = false) const;

 private:
  explicit Json(std::shared_ptr<const nlohmann::ordered_json> value) : value_(std::move(value)) {}

  std::shared_ptr<const nlohmann::ordered_json> value_;
};

}  // namespace vpmuctl
