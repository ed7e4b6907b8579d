// SPDX-License-Identifier: MIT
#include "profile/directory.h"

#include <algorithm>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "host/profiler.h"

namespace vpmuctl {

std::string Directory::name(uint32_t id, const Uuid& uuid) const {
  return known_name(id, uuid).value_or(nameless(id));
}

std::optional<std::string> Directory::known_name(uint32_t id, const Uuid& uuid) const {
  if (auto name = hypervisor_.profiler().toolstack_name(id, uuid); name && !name->empty()) {
    return name;
  }
  // libvirt gives dom0 the nil UUID, which dom0less domains have too.
  if (!libvirt_ || (uuid == kNilUuid && id != 0)) {
    return std::nullopt;
  }
  try {
    const auto domain = libvirt_->find(format_uuid(uuid));
    return domain && domain->uuid() == uuid ? std::optional(domain->name()) : std::nullopt;
  } catch (const Error& error) {
    log_debug(error.what());  // A measurement outlasts a restart of libvirtd.
    return std::nullopt;
  }
}

RunningDomain Directory::find(const std::string& domain) const {
  RunningDomain found = hypervisor_.examine(identify(domain));
  if (found.state == PmuState::kNoDevice) {
    throw no_device(quote_if_needed(name(found.id, found.uuid)));
  }
  return found;
}

RunningDomain Directory::identify(const std::string& domain) const {
  std::vector<RunningDomain> running = hypervisor_.domains();
  // The newest first: a rebooted domain's remains can linger under the same UUID.
  std::reverse(running.begin(), running.end());
  const std::string text(trim(domain));
  const auto id = parse_domain_id(text);
  const auto uuid = parse_uuid(text);
  std::vector<std::string> names;
  for (const RunningDomain& each : running) {
    if (each.id == id || (each.uuid == uuid && uuid != kNilUuid)) {
      return each;
    }
  }
  for (const RunningDomain& each : running) {
    names.push_back(name(each.id, each.uuid));
    if (names.back() == domain) {
      return each;
    }
  }
  if (const auto defined = libvirt_ ? libvirt_->find(text) : std::nullopt) {
    for (const RunningDomain& each : running) {
      if (each.id == defined->id()) {
        return each;
      }
    }
    throw Error(Status::kDomainState, "{} is not running", quote_if_needed(text));
  }
  const auto alike = [&](const std::string& each) { return lower(each) == lower(text); };
  if (std::count_if(names.begin(), names.end(), alike) == 1) {
    return running[std::find_if(names.begin(), names.end(), alike) - names.begin()];
  }
  throw Error(Status::kUnknownDomain, "unknown domain {}", quote(domain));
}

std::optional<LibvirtDomain> Directory::managed(const RunningDomain& domain) const {
  auto found = libvirt_ ? libvirt_->find(format_uuid(domain.uuid)) : std::nullopt;
  return found && found->id() == domain.id ? found : std::nullopt;
}

}  // namespace vpmuctl
