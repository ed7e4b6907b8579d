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

  // This object, less one member.
  Json without(const char* key) const;

  std::string dump(bool compact = false) const;

  // Nothing unless the text is one JSON value.
  static std::optional<Json> parse(const std::string& text);

  // Null unless this is an object with that member.
  Json operator[](const char* key) const;
  bool is_null() const;
  // Each gives nothing for a value of another type.
  std::optional<bool> as_bool() const;
  std::optional<uint64_t> as_number() const;
  std::optional<std::string> as_text() const;
  std::optional<Array> as_array() const;

 private:
  explicit Json(std::shared_ptr<const nlohmann::ordered_json> value) : value_(std::move(value)) {}

  std::shared_ptr<const nlohmann::ordered_json> value_;
};

}  // namespace vpmuctl
