// SPDX-License-Identifier: MIT
// Just enough of a flattened device tree's reader. It trusts the tree, and knows no `ranges`.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>

namespace guest {

class DeviceTree {
 public:
  // A node that was not found is false, and has no properties.
  class Node {
   public:
    Node() = default;
    Node(const uint32_t* properties, const char* strings)
        : properties_(properties), strings_(strings) {}

    explicit operator bool() const { return properties_ != nullptr; }

    // The first string, or a 32-bit cell, of a property: empty or 0 if there is none.
    std::string_view text(std::string_view property) const;
    uint32_t cell(std::string_view property, unsigned index = 0) const;

    bool is_compatible(std::string_view model) const;

   private:
    std::string_view bytes(std::string_view property) const;

    const uint32_t* properties_ = nullptr;
    const char* strings_ = nullptr;
  };

  explicit DeviceTree(const void* blob);

  Node named(std::string_view name) const;

  // The first node that is not disabled and matches one of `models`.
  Node compatible(std::initializer_list<std::string_view> models) const;

  // Where the node's `index`th register block starts.
  uintptr_t address(const Node& node, unsigned index) const;

 private:
  template <typename Predicate>
  Node find(Predicate matches) const;

  const uint32_t* structure_;
  const char* strings_;
};

}  // namespace guest
