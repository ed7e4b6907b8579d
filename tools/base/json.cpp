// SPDX-License-Identifier: MIT
#include "base/json.h"

#include <nlohmann/json.hpp>

namespace vpmuctl {

using Value = nlohmann::ordered_json;

Json::Json() : value_(std::make_shared<Value>()) {}
Json::Json(bool value) : value_(std::make_shared<Value>(value)) {}
Json::Json(uint64_t value) : value_(std::make_shared<Value>(value)) {}
Json::Json(double value) : value_(std::make_shared<Value>(value)) {}
Json::Json(const std::string& value) : value_(std::make_shared<Value>(value)) {}

Json::Json(const Array& items) {
  auto array = std::make_shared<Value>(Value::array());
  for (const Json& item : items) {
    array->push_back(*item.value_);
  }
  value_ = std::move(array);
}

Json Json::object(std::initializer_list<std::pair<const char*, Json>> members) {
  auto object = std::make_shared<Value>(Value::object());
  for (const auto& [key, member] : members) {
    (*object)[key] = *member.value_;
  }
  return Json(std::move(object));
}

Json Json::with(const Json& other) const {
  auto object = std::make_shared<Value>(*value_);
  object->update(*other.value_);
  return Json(std::move(object));
}

std::string Json::dump(bool compact) const {
  // ASCII only, so that a name can't carry a terminal's control characters.
  return value_->dump(compact ? -1 : 2, ' ', /*ensure_ascii=*/true,
                      Value::error_handler_t::replace);
}

}  // namespace vpmuctl
