// SPDX-License-Identifier: MIT
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "host/hypervisor.h"
#include "host/libvirt.h"

namespace vpmuctl {

// The names of running domains, from the hypervisor's toolstack or else from libvirt.  Measuring
// needs neither, so a domain that both fail to name is "domain-ID".
class Directory {
 public:
  Directory(Hypervisor& hypervisor, std::optional<Libvirt> libvirt)
      : hypervisor_(hypervisor), libvirt_(std::move(libvirt)) {}

  Hypervisor& hypervisor() const { return hypervisor_; }

  std::string name(uint32_t id, const Uuid& uuid) const;

  // The same, without the last resort.
  std::optional<std::string> known_name(uint32_t id, const Uuid& uuid) const;

  static std::string nameless(uint32_t id) { return "domain-" + std::to_string(id); }

  // By id, UUID or name.  Throws if there is no such domain, or it can't be measured now.
  RunningDomain find(const std::string& domain) const;

  // Unset unless libvirt runs this domain.
  std::optional<LibvirtDomain> managed(const RunningDomain& domain) const;

 private:
  RunningDomain identify(const std::string& domain) const;

  Hypervisor& hypervisor_;
  std::optional<Libvirt> libvirt_;
};

}  // namespace vpmuctl
