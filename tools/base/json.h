// SPDX-License-Identifier: MIT
#pragma once

#include <initializer_list>
#include <limits>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

// What is unset becomes null.
template <typename T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(ordered_json& json, const std::optional<T>& value) {
    json = value ? ordered_json(*value) : ordered_json();
  }
};

namespace vpmuctl {

using Json = nlohmann::ordered_json;

// Null unless the text is one JSON value, and shallow: copying and printing recurse.
Json parse_json(const std::string& text);

// ASCII only, so that a name can't carry a terminal's control characters.
std::string format_json(const Json& value, bool compact = false);

// Destroying a JSON value allocates, and what a destructor throws can't be caught.  After this
// call, a lack of memory there ends the program with an error line and Status::kFailed.
void explain_fatal_lack_of_memory();

// A part of some JSON that another program wrote.  Reading it as what it is not throws `blame`,
// followed by the part's name and what it should have been.
class JsonField {
 public:
  JsonField(Json value, Error blame, std::string name = "it")
      : value_(std::move(value)), blame_(std::move(blame)), name_(std::move(name)) {}

  JsonField operator[](const char* key) const;
  bool exists() const { return !value_.is_null(); }

  template <typename T = uint64_t>
  T number() const {
    return static_cast<T>(number_up_to(std::numeric_limits<T>::max()));
  }
  uint64_t number_up_to(uint64_t most) const;
  bool flag() const;
  std::string text() const;
  std::vector<JsonField> items() const;

  // The enumerator whose place in `names` has this text.
  template <typename Enum>
  Enum choice(std::initializer_list<std::string_view> names) const {
    return static_cast<Enum>(index_in(names));
  }

  Error is_not(std::string_view expected) const;

 private:
  size_t index_in(std::initializer_list<std::string_view> names) const;

  Json value_;
  Error blame_;
  std::string name_;
};

}  // namespace vpmuctl
