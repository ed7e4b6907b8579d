// SPDX-License-Identifier: MIT
#include "domain/domain.h"

#include <algorithm>
#include <limits>
#include <tuple>

#include "base/error.h"
#include "base/text.h"
#include "host/profiler.h"

namespace vpmuctl {
namespace {

Error unknown_domain(const std::string& domain) {
  return {Status::kUnknownDomain, "unknown domain {}", quote(domain)};
}

// Running domains by id, then libvirt's others by name, then bare UUIDs.
auto list_order(const Domain& domain) {
  return std::tuple(domain.running ? domain.running->id : std::numeric_limits<uint32_t>::max(),
                    !domain.name, domain.name, domain.uuid);
}

}  // namespace

std::optional<Policy> Domain::policy_in_force() const {
  const bool active = running && running->state == PmuState::kActive;
  return active ? std::optional(running->policy) : std::nullopt;
}

std::string Domain::label() const {
  if (name) {
    return quote_if_needed(*name);
  }
  return made_at_host_boot() ? fmt::format("Domain-{}", running->id) : format_uuid(uuid);
}

std::optional<std::string> Domain::why_trapped(const std::optional<Policy>& wanted) const {
  if (!running || !running->direct_declined || !wanted || !wanted->direct) {
    return std::nullopt;
  }
  return fmt::format("{} runs trapped, since direct mode is not for 32-bit guests{}", label(),
                     managed ? "" : " or was assigned after it booted");
}

std::optional<std::string> Domain::why_unseen(Hypervisor& hypervisor,
                                              const std::optional<Policy>& live,
                                              const std::optional<Policy>& next_boot) const {
  const Pmu host = hypervisor.pmu();
  // Linux does not ask a PMUv2 which events it has.
  if (!live || host.guest_version == "PMUv2") {
    return std::nullopt;
  }
  EventSet unseen;
  bool stored = true;
  for (const Event event : host.events.implemented) {
    if (running->hidden_at_boot.contains(event) && hypervisor.sets().is_open(*live, event)) {
      unseen.insert(event);
      stored &= next_boot && hypervisor.sets().is_open(*next_boot, event);
    }
  }
  if (unseen.empty()) {
    return std::nullopt;
  }
  const char* way_out = made_at_host_boot() ? " unless it is given numbers"
                        : stored            ? " until a reboot"
                                            : " until a reboot, which needs the change stored "
                                              "with --config";
  return fmt::format(
      "{} booted with {} closed, so its perf may say <not supported>{}", label(),
      format_events(unseen, [&](Event each) { return hypervisor.catalog().name_or_number(each); }),
      way_out);
}

const RunningDomain& Domain::require_running() const {
  if (!running) {
    throw Error(Status::kDomainState, "{} is not running", label());
  }
  return *running;
}

const RunningDomain& Domain::require_pmu() const {
  if (require_running().state == PmuState::kNoDevice) {
    throw no_device(label());
  }
  if (!has_pmu()) {
    throw Error(Status::kDomainState, "{} booted without a PMU", label());
  }
  return *running;
}

std::optional<Policy> Domain::require_readable(const Store* store) const {
  const Stored stored = store != nullptr ? store->read() : Stored();
  if (stored.problem) {
    throw Error(Status::kMetadata, "{}: {}; assign or release with {} --force discards it", label(),
                *stored.problem, store == config.get() ? "--config" : "--live");
  }
  return stored.policy;
}

Domain Inventory::find(const std::string& domain) const {
  Domain result = find_or_expect(domain);
  if (!result.managed && !result.running && result.config->read().empty()) {
    throw unknown_domain(domain);
  }
  return result;
}

Domain Inventory::find_or_expect(const std::string& domain) const {
  const auto source = libvirt_ ? libvirt_->find(domain) : std::nullopt;
  const std::vector<RunningDomain> running = hypervisor_.domains();
  if (source) {
    Domain found = managed(*source, running);
    if (found.running) {
      found.running = hypervisor_.examine(*found.running);
    }
    return found;
  }
  const std::string text(trim(domain));
  const auto id = parse_domain_id(text);
  const auto uuid = parse_uuid(text);
  if (text != domain && !text.empty()) {
    return find_or_expect(text);  // Pasted with a space or a carriage return.
  }
  if (hypervisor_.shared() == nullptr) {
    throw unknown_domain(domain);
  }
  // The newest first: a rebooted domain's remains can linger under the same UUID.
  for (const bool by_name : {false, true}) {
    for (auto each = running.rbegin(); each != running.rend(); ++each) {
      Domain found = unmanaged(each->uuid, *each);
      if (by_name ? found.name == text || found.label() == text
                  : each->id == id || (each->uuid == uuid && uuid != kNilUuid)) {
        found.running = hypervisor_.examine(*each);
        add_table_store(found);
        return found;
      }
    }
  }
  if (!uuid || uuid == kNilUuid) {
    throw unknown_domain(domain);
  }
  Domain expected = unmanaged(*uuid, std::nullopt);
  add_table_store(expected);
  return expected;
}

std::vector<Domain> Inventory::all() const {
  const auto sources = libvirt_ ? libvirt_->domains() : std::vector<LibvirtDomain>();
  const std::vector<RunningDomain> running = hypervisor_.domains();
  std::vector<Domain> domains;
  for (const LibvirtDomain& source : sources) {
    try {
      domains.push_back(managed(source, running));
    } catch (const Error& error) {
      if (error.status() != Status::kUnknownDomain) {
        throw;
      }
      continue;  // Undefined since it was listed.
    }
    examine_if_possible(domains.back());
  }
  if (hypervisor_.shared() != nullptr) {
    add_unmanaged(running, domains);
  }
  std::sort(domains.begin(), domains.end(),
            [](const Domain& a, const Domain& b) { return list_order(a) < list_order(b); });
  return domains;
}

void Inventory::examine_if_possible(Domain& domain) const {
  try {
    if (domain.running) {
      domain.running = hypervisor_.examine(*domain.running);
    }
  } catch (const Error& error) {
    if (error.means_gone()) {
      domain.running.reset();
    } else {
      domain.unreachable = error.what();
    }
  }
}

void Inventory::add_unmanaged(const std::vector<RunningDomain>& running,
                              std::vector<Domain>& domains) const {
  std::set<uint32_t> listed_ids;
  for (const Domain& domain : domains) {
    if (domain.running) {
      listed_ids.insert(domain.running->id);
    }
  }
  std::map<Uuid, Policy> waiting = hypervisor_.shared()->assignments();
  for (const RunningDomain& each : running) {
    waiting.erase(each.uuid);
    if (!listed_ids.contains(each.id)) {
      domains.push_back(unmanaged(each.uuid, each));
      examine_if_possible(domains.back());
      add_table_store(domains.back());
      if (!domains.back().running) {
        domains.pop_back();
      }
    }
  }
  for (const auto& entry : waiting) {
    domains.push_back(unmanaged(entry.first, std::nullopt));
    add_table_store(domains.back());
  }
}

Domain Inventory::managed(const LibvirtDomain& source,
                          const std::vector<RunningDomain>& running) const {
  Domain domain;
  domain.name = source.name();
  domain.managed = true;
  domain.uuid = source.uuid();
  for (const RunningDomain& each : running) {
    // libvirt gives dom0 the nil UUID, whatever the hypervisor has.
    if (each.id == source.id() && (each.uuid == domain.uuid || each.id == 0)) {
      domain.running = each;
    }
  }
  if (hypervisor_.shared() == nullptr) {
    domain.process = source;
    domain.config = source.persistent() ? device_store(source) : nullptr;
    return domain;
  }
  // libvirt calls dom0 persistent, but has no definition of it and drops what is stored there.
  if (domain.made_at_host_boot()) {
    return domain;
  }
  const EventCatalog& catalog = hypervisor_.catalog();
  if (domain.running) {
    domain.live = metadata_store(source, Definition::kLive, catalog);
  }
  if (source.persistent()) {
    domain.config = metadata_store(source, Definition::kConfig, catalog);
  } else {
    domain.reboot = metadata_store(source, Definition::kReboot, catalog);
  }
  return domain;
}

Domain Inventory::unmanaged(const Uuid& uuid, const std::optional<RunningDomain>& running) const {
  Domain domain;
  domain.uuid = uuid;
  domain.running = running;
  if (running) {
    domain.name = hypervisor_.profiler().toolstack_name(running->id, uuid);
  }
  return domain;
}

// Once a running domain has been examined.
void Inventory::add_table_store(Domain& domain) const {
  if (domain.made_at_host_boot()) {
    return;
  }
  std::optional<Policy> unassigned;
  if (domain.running && domain.running->asks_for_pmu) {
    unassigned = Policy{.counters = hypervisor_.pmu().counters};
  }
  domain.config = table_store(*hypervisor_.shared(), domain.uuid, unassigned);
}

}  // namespace vpmuctl
