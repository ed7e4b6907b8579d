// SPDX-License-Identifier: MIT
#pragma once

#include <libvirt/libvirt.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/uuid.h"

namespace vpmuctl {

// libvirt keeps a running domain's definition apart from the one for its next start.
enum class Definition {
  kLive,
  kConfig,
  // Read-only: the one that a transient domain reboots from.  That is its live definition, unless
  // it was undefined while running, in which case libvirt still holds the old config.
  kReboot,
};

class LibvirtDomain {
 public:
  explicit LibvirtDomain(virDomainPtr owned) : domain_(owned, virDomainFree) {}

  std::string name() const;
  Uuid uuid() const;
  std::optional<uint32_t> id() const;  // At the time of the lookup, if it was running.
  bool persistent() const;

  void suspend() const;

  // vpmu's element only.
  std::optional<std::string> metadata(Definition definition) const;
  void set_metadata(Definition definition, const std::optional<std::string>& xml) const;

 private:
  std::shared_ptr<virDomain> domain_;
};

class Libvirt {
 public:
  // Refuses a connection to another host, or to a driver other than `driver`.
  Libvirt(const std::string& uri, const std::string& driver);

  // As virsh does: by id, then by UUID, then by name.
  std::optional<LibvirtDomain> find(const std::string& domain) const;
  std::vector<LibvirtDomain> domains() const;

 private:
  std::shared_ptr<virConnect> connection_;
};

std::optional<uint32_t> parse_domain_id(const std::string& text);

// Throws unless the URI names this host.  Metadata stored on one host and hypercalls made on
// another would not belong together.
void require_local_uri(const std::string& uri);

}  // namespace vpmuctl
