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

Json Json::without(const char* key) const {
  auto object = std::make_shared<Value>(*value_);
  object->erase(key);
  return Json(std::move(object));
}

std::optional<Json> Json::parse(const std::string& text) {
  // Copying and printing recurse.
  constexpr int kDeepest = 32;
  bool too_deep = false;
  const auto limit = [&](int depth, Value::parse_event_t, Value&) {
    too_deep |= depth > kDeepest;
    return !too_deep;
  };
  auto value = std::make_shared<Value>(Value::parse(text, limit, /*allow_exceptions=*/false));
  return too_deep || value->is_discarded() ? std::nullopt : std::optional(Json(std::move(value)));
}

Json Json::operator[](const char* key) const {
  const auto member = value_->find(key);
  return member != value_->end() ? Json(std::shared_ptr<const Value>(value_, &*member)) : Json();
}

bool Json::is_null() const { return value_->is_null(); }

std::optional<bool> Json::as_bool() const {
  return value_->is_boolean() ? std::optional(value_->get<bool>()) : std::nullopt;
}

std::optional<uint64_t> Json::as_number() const {
  return value_->is_number_unsigned() ? std::optional(value_->get<uint64_t>()) : std::nullopt;
}

std::optional<std::string> Json::as_text() const {
  return value_->is_string() ? std::optional(value_->get<std::string>()) : std::nullopt;
}

std::optional<Json::Array> Json::as_array() const {
  if (!value_->is_array()) {
    return std::nullopt;
  }
  Array items;
  for (const Value& item : *value_) {
    items.push_back(Json(std::shared_ptr<const Value>(value_, &item)));
  }
  return items;
}

std::string Json::dump(bool compact) const {
  // ASCII only, so that a name can't carry a terminal's control characters.
  return value_->dump(compact ? -1 : 2, ' ', /*ensure_ascii=*/true,
                      Value::error_handler_t::replace);
}

}  // namespace vpmuctl
