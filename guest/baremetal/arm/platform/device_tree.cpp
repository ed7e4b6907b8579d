// SPDX-License-Identifier: MIT
#include "platform/device_tree.h"

#include <algorithm>

namespace guest {
namespace {

enum Token : uint32_t { kBeginNode = 1, kProperty = 3, kNop = 4, kEnd = 9 };

uint32_t load(const uint32_t* word) { return __builtin_bswap32(*word); }
const char* as_text(const void* data) { return static_cast<const char*>(data); }

const uint32_t* next_token(const uint32_t* token) {
  switch (load(token)) {
    case kBeginNode:
      return token + 2 + std::string_view{as_text(token + 1)}.size() / 4;
    case kProperty:
      return token + 3 + (load(token + 1) + 3) / 4;
    default:
      return token + 1;
  }
}

}  // namespace

std::string_view DeviceTree::Node::bytes(std::string_view property) const {
  for (const uint32_t* token = properties_;
       token != nullptr && (load(token) == kProperty || load(token) == kNop);
       token = next_token(token)) {
    if (load(token) == kProperty && property == strings_ + load(token + 2)) {
      return {as_text(token + 3), load(token + 1)};
    }
  }
  return {};
}

std::string_view DeviceTree::Node::text(std::string_view property) const {
  const std::string_view value = bytes(property);
  return value.empty() ? value : value.data();
}

uint32_t DeviceTree::Node::cell(std::string_view property, unsigned index) const {
  const std::string_view value = bytes(property);
  return index < value.size() / 4 ? load(reinterpret_cast<const uint32_t*>(value.data()) + index)
                                  : 0;
}

bool DeviceTree::Node::is_compatible(std::string_view model) const {
  for (std::string_view list = bytes("compatible"); !list.empty();) {
    const std::string_view entry = list.data();
    if (entry == model) {
      return true;
    }
    list.remove_prefix(entry.size() + 1);
  }
  return false;
}

DeviceTree::DeviceTree(const void* blob) {
  const auto* header = static_cast<const uint32_t*>(blob);
  structure_ = header + load(header + 2) / 4;
  strings_ = as_text(blob) + load(header + 3);
}

template <typename Predicate>
DeviceTree::Node DeviceTree::find(Predicate matches) const {
  for (const uint32_t* token = structure_; load(token) != kEnd; token = next_token(token)) {
    const Node node{next_token(token), strings_};
    if (load(token) == kBeginNode && matches(as_text(token + 1), node)) {
      return node;
    }
  }
  return {};
}

DeviceTree::Node DeviceTree::named(std::string_view name) const {
  return find([name](std::string_view candidate, const Node&) { return candidate == name; });
}

DeviceTree::Node DeviceTree::compatible(std::initializer_list<std::string_view> models) const {
  return find([models](std::string_view, const Node& node) {
    return node.text("status") != "disabled" &&
           std::any_of(models.begin(), models.end(),
                       [&node](std::string_view model) { return node.is_compatible(model); });
  });
}

uintptr_t DeviceTree::address(const Node& node, unsigned index) const {
  const Node root = named("");
  const unsigned address_cells = root.cell("#address-cells");
  const unsigned first = index * (address_cells + root.cell("#size-cells"));
  uint64_t address = 0;
  for (unsigned i = 0; i < address_cells; ++i) {
    address = address << 32 | node.cell("reg", first + i);
  }
  return address;
}

}  // namespace guest
