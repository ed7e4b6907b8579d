// SPDX-License-Identifier: MIT
#include "base/json.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <exception>

#include "base/text.h"

namespace vpmuctl {

Json parse_json(const std::string& text) {
  constexpr int kDeepest = 32;
  bool too_deep = false;
  const auto limit = [&](int depth, Json::parse_event_t, Json&) {
    too_deep |= depth > kDeepest;
    return !too_deep;
  };
  const Json value = Json::parse(text, limit, /*allow_exceptions=*/false);
  return too_deep || value.is_discarded() ? Json() : value;
}

std::string format_json(const Json& value, bool compact) {
  return value.dump(compact ? -1 : 2, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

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

JsonField JsonField::operator[](const char* key) const {
  return {value_.contains(key) ? value_[key] : Json(), blame_, quote(key)};
}

uint64_t JsonField::number_up_to(uint64_t most) const {
  if (!value_.is_number_unsigned() || value_.get<uint64_t>() > most) {
    throw is_not(fmt::format("a number from 0 to {}", most));
  }
  return value_.get<uint64_t>();
}

bool JsonField::flag() const {
  return value_.is_boolean() ? value_.get<bool>() : throw is_not("true or false");
}

std::string JsonField::text() const {
  return value_.is_string() ? value_.get<std::string>() : throw is_not("a string");
}

std::vector<JsonField> JsonField::items() const {
  if (!value_.is_array()) {
    throw is_not("a list");
  }
  std::vector<JsonField> fields;
  for (const Json& item : value_) {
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
