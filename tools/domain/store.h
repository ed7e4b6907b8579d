// SPDX-License-Identifier: MIT
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "domain/transaction.h"
#include "host/hypervisor.h"
#include "host/libvirt.h"

namespace vpmuctl {

struct Stored {
  std::optional<Policy> policy;
  // Set instead of `policy` if there is something that this vpmuctl can't read.
  std::optional<std::string> problem;
  std::string unreadable_text;

  bool empty() const { return !policy && !problem; }
};

// Why a domain would not start with what is stored for it, if it would not.
std::optional<std::string> start_obstacle(const Stored& stored, const Pmu& host);

// A place that keeps one domain's assignment.
class Store {
 public:
  virtual ~Store() = default;

  virtual Stored read() const = 0;

  // A step that stores the policy, or removes it.  Its undo restores what is there now.
  virtual Step write(const std::optional<Policy>& policy) const = 0;
};

std::unique_ptr<Store> metadata_store(const LibvirtDomain& domain, Definition definition,
                                      const EventCatalog& catalog);
// `unassigned` is what the domain gets without an entry, until that is withdrawn.
std::unique_ptr<Store> table_store(SharedHost& host, const Uuid& uuid,
                                   const std::optional<Policy>& unassigned = std::nullopt);
// The "-device vpmu" of a QEMU domain's persistent definition.
std::unique_ptr<Store> device_store(const LibvirtDomain& domain);

}  // namespace vpmuctl
