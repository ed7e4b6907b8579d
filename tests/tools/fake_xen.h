// SPDX-License-Identifier: MIT
#pragma once

#include <vpmu-control.h>

#include <functional>
#include <map>
#include <vector>

#include "base/uuid.h"

namespace vpmuctl {

// Xen as vpmu-control.h describes it, with six counters.  Faking it at the hypercall puts the
// tool's own encoding under test too.
struct FakeXen {
  struct Guest {
    xen_vpmu_domain domain{};
    std::vector<xen_vpmu_vcpu_stats> stats;
    std::vector<xen_vpmu_counters> counters;  // `actions` is the last call's.
  };

  static constexpr uint32_t kDefaultIrqRate = 50000;

  int call(xen_vpmu_op& op);

  // With the policy that the table holds for the UUID.
  Guest& create(uint16_t id, const Uuid& uuid, uint32_t vcpus = 2);

  // Differs if any assignment, domain or counter does.
  std::string fingerprint() const;

  std::map<Uuid, xen_vpmu_policy> table;
  std::map<uint16_t, Guest> guests;
  // Sees each call first, and fails it by returning an errno value.
  std::function<int(xen_vpmu_op&)> intercept;
};

}  // namespace vpmuctl
