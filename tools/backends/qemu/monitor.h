// SPDX-License-Identifier: MIT
#pragma once

#include <optional>
#include <string>

#include "base/json.h"
#include "host/libvirt.h"

namespace vpmuctl {

// QMP, to one life of one domain.  Once that has ended, calls throw Status::kDomainState.
class Monitor {
 public:
  explicit Monitor(LibvirtDomain running) : domain_(std::move(running)) {}

  const LibvirtDomain& domain() const { return domain_; }
  std::string label() const;

  // Returns the command's result.
  JsonField call(const char* command, const Json& arguments = Json::object({})) const;
  // The same, but returns nothing if what it asks for has another owner.
  std::optional<JsonField> try_call(const char* command, const Json& arguments) const;

  // libvirt finds a domain by its UUID, so a reply may be that of a later life.
  void require_same_life() const;

 private:
  std::string exchange(const std::string& command) const;

  LibvirtDomain domain_;
};

}  // namespace vpmuctl
