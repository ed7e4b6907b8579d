// SPDX-License-Identifier: MIT
#include "base/json_field.h"

#include <algorithm>

#include "base/text.h"

namespace vpmuctl {

JsonField JsonField::operator[](const char* key) const { return {value_[key], blame_, quote(key)}; }

uint64_t JsonField::number_up_to(uint64_t most) const {
  if (const auto number = value_.as_number(); number && *number <= most) {
    return *number;
  }
  throw is_not(fmt::format("a number from 0 to {}", most));
}

bool JsonField::flag() const {
  if (const auto flag = value_.as_bool()) {
    return *flag;
  }
  throw is_not("true or false");
}

std::string JsonField::text() const {
  if (auto text = value_.as_text()) {
    return std::move(*text);
  }
  throw is_not("a string");
}

std::vector<JsonField> JsonField::items() const {
  const auto array = value_.as_array();
  if (!array) {
    throw is_not("a list");
  }
  std::vector<JsonField> fields;
  for (const Json& item : *array) {
    fields.emplace_back(item, blame_, "an item of " + name_);
  }
  return fields;
}

Error JsonField::is_not(std::string_view expected) const {
  return {blame_.status(), "{}: {} is not {}", blame_.what(), name_, expected};
}

size_t JsonField::index_in(std::initializer_list<std::string_view> names) const {
  const auto* found = std::find(names.begin(), names.end(), text());
  if (found == names.end()) {
    throw is_not("one of " + join({names.begin(), names.end()}, ", "));
  }
  return found - names.begin();
}

}  // namespace vpmuctl
