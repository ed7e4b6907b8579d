// SPDX-License-Identifier: MIT
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "domain/store.h"

namespace vpmuctl {

// One domain, as libvirt and the hypervisor know it between them.
struct Domain {
  std::optional<std::string> name;  // libvirt's, or xl's while it runs.
  bool managed = false;             // By libvirt.
  Uuid uuid{};
  std::optional<RunningDomain> running;
  // Set if it is a QEMU process, which a reboot of the guest does not end.
  std::optional<LibvirtDomain> process;
  // From Inventory::all() only: why no more than the id of `running` is known.
  std::optional<std::string> unreachable;

  // libvirt's record of the running domain's assignment.  The hypervisor's is the one in force.
  std::unique_ptr<Store> live;
  // libvirt's persistent definition, or the hypervisor's table for a domain that libvirt lacks.
  std::unique_ptr<Store> config;
  // For a transient domain only, and only to be read.
  std::unique_ptr<Store> reboot;

  // libvirt's Xen driver reboots a domain from its persistent definition, if it has one.
  const Store* next_boot() const { return config ? config.get() : reboot.get(); }

  // Dom0 and dom0less domains, whose counters come from the hypervisor's boot configuration.
  bool made_at_host_boot() const {
    return running && !process && (running->id == 0 || uuid == kNilUuid);
  }

  bool has_pmu() const { return running && running->has_pmu(); }
  std::optional<Policy> policy_in_force() const;

  // For messages and tables.
  std::string label() const;

  // A sentence, if it runs trapped although `wanted` is direct and has been in Xen's table.
  std::optional<std::string> why_trapped(const std::optional<Policy>& wanted) const;

  // Each throws the reason if the domain is not in that state.
  const RunningDomain& require_running() const;
  const RunningDomain& require_pmu() const;

  // A sentence, if `live` opens events that the guest's kernel believes the PMU to lack.
  std::optional<std::string> why_unseen(Hypervisor& hypervisor, const std::optional<Policy>& live,
                                        const std::optional<Policy>& next_boot) const;

  // Reads one of the stores.  Throws, naming the way out, if its content is unreadable.
  std::optional<Policy> require_readable(const Store* store) const;
};

// Finds domains.  Without libvirt, it finds only what the hypervisor knows.
class Inventory {
 public:
  Inventory(Hypervisor& hypervisor, std::optional<Libvirt> libvirt)
      : hypervisor_(hypervisor), libvirt_(std::move(libvirt)) {}

  // By name, id or UUID.  Throws if there is no such domain or assignment.
  Domain find(const std::string& domain) const;
  // The same, but a UUID that nobody knows yet stands for a domain to come.
  Domain find_or_expect(const std::string& domain) const;

  std::vector<Domain> all() const;

 private:
  Domain managed(const LibvirtDomain& source, const std::vector<RunningDomain>& running) const;
  void examine_if_possible(Domain& domain) const;
  void add_unmanaged(const std::vector<RunningDomain>& running, std::vector<Domain>& domains) const;
  Domain unmanaged(const Uuid& uuid, const std::optional<RunningDomain>& running) const;
  void add_table_store(Domain& domain) const;

  Hypervisor& hypervisor_;
  std::optional<Libvirt> libvirt_;
};

}  // namespace vpmuctl
