// SPDX-License-Identifier: MIT
#include "domain/store.h"

#include "base/error.h"
#include "policy/metadata.h"
#include "policy/qemu_definition.h"

namespace vpmuctl {
namespace {

// libvirt changes a definition in memory before it saves it, and keeps the change if the save
// fails.  So a failed write needs undoing, and an undo that fails in the same way has worked.
void restore_metadata(const LibvirtDomain& domain, Definition definition,
                      const std::optional<std::string>& xml, bool was_saved) {
  try {
    domain.set_metadata(definition, xml);
  } catch (const Error& error) {
    // A live definition ends with its domain, and one that had gone was never changed.
    if (error.means_gone() && (definition == Definition::kLive || !was_saved)) {
      return;
    }
    if (was_saved || domain.metadata(definition) != xml) {
      throw;
    }
  }
}

class MetadataStore final : public Store {
 public:
  MetadataStore(LibvirtDomain domain, Definition definition, const EventCatalog& catalog)
      : domain_(std::move(domain)), definition_(definition), catalog_(catalog) {}

  Stored read() const override {
    Stored stored;
    if (const auto xml = domain_.metadata(definition_)) {
      try {
        stored.policy = parse_metadata(*xml, catalog_);
      } catch (const Error& error) {
        stored.problem = error.what();
        stored.unreadable_text = *xml;
      }
    }
    return stored;
  }

  Step write(const std::optional<Policy>& policy) const override {
    const auto before = domain_.metadata(definition_);
    const auto after = policy ? std::optional(format_metadata(*policy)) : std::nullopt;
    const auto saved = std::make_shared<bool>(false);
    return {[domain = domain_, definition = definition_, after, saved] {
              domain.set_metadata(definition, after);
              *saved = true;
            },
            [domain = domain_, definition = definition_, before, saved] {
              restore_metadata(domain, definition, before, *saved);
            }};
  }

 private:
  LibvirtDomain domain_;
  Definition definition_;
  const EventCatalog& catalog_;
};

class TableStore final : public Store {
 public:
  TableStore(SharedHost& host, const Uuid& uuid, std::optional<Policy> unassigned)
      : host_(host), uuid_(uuid), unassigned_(std::move(unassigned)) {}

  Stored read() const override {
    const auto entry = host_.assignment(uuid_);
    return {entry ? entry : unassigned_, std::nullopt, ""};
  }

  Step write(const std::optional<Policy>& policy) const override {
    // No entry is a withdrawal, except to put back a domain that had a PMU by asking.
    const auto setter = [this](const std::optional<Policy>& value, bool restores_asking) {
      return [&host = host_, uuid = uuid_, value, restores_asking, asks = unassigned_.has_value()] {
        if (host.assignment(uuid) == value && !asks) {
          return;
        }
        if (value || restores_asking) {
          host.set_assignment(uuid, value);
        } else {
          host.withdraw_assignment(uuid);
        }
      };
    };
    return {setter(policy, false), setter(host_.assignment(uuid_), unassigned_.has_value())};
  }

 private:
  SharedHost& host_;
  Uuid uuid_;
  std::optional<Policy> unassigned_;
};

class DeviceStore final : public Store {
 public:
  explicit DeviceStore(LibvirtDomain domain) : domain_(std::move(domain)) {}

  Stored read() const override {
    const QemuDefinition definition(domain_.xml(Definition::kConfig));
    try {
      return {definition.policy(), std::nullopt, ""};
    } catch (const Error& error) {
      return {std::nullopt, error.what(), definition.device_text()};
    }
  }

  // The definition is read at the last moment, since we replace all of it.
  Step write(const std::optional<Policy>& policy) const override {
    const auto before = std::make_shared<std::string>();
    return {[domain = domain_, policy, before] {
              *before = domain.config_with_secrets();
              domain.redefine(QemuDefinition(*before).with_policy(policy));
            },
            [domain = domain_, before] {
              if (!before->empty() && domain.config_with_secrets() != *before) {
                domain.redefine(*before);
              }
            }};
  }

 private:
  LibvirtDomain domain_;
};

}  // namespace

std::optional<std::string> start_obstacle(const Stored& stored, const Pmu& host) {
  try {
    if (stored.policy) {
      check_policy(*stored.policy, host);
    }
    return stored.problem;
  } catch (const Error& error) {
    return fmt::format("invalid assignment: {}", error.what());
  }
}

std::unique_ptr<Store> device_store(const LibvirtDomain& domain) {
  return std::make_unique<DeviceStore>(domain);
}

std::unique_ptr<Store> metadata_store(const LibvirtDomain& domain, Definition definition,
                                      const EventCatalog& catalog) {
  return std::make_unique<MetadataStore>(domain, definition, catalog);
}

std::unique_ptr<Store> table_store(SharedHost& host, const Uuid& uuid,
                                   const std::optional<Policy>& unassigned) {
  return std::make_unique<TableStore>(host, uuid, unassigned);
}

}  // namespace vpmuctl
