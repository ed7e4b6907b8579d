// SPDX-License-Identifier: MIT
#pragma once

#include <optional>
#include <string>

#include "base/json.h"
#include "host/hypervisor.h"

namespace vpmuctl {

// The text and JSON forms of what several commands print.
class Presenter {
 public:
  // For the policies of one domain, which may be running.
  Presenter(Hypervisor& hypervisor, const std::optional<RunningDomain>& running)
      : catalog_(hypervisor.catalog()),
        default_rate_(hypervisor.default_irq_rate(running)),
        host_(hypervisor.capabilities()) {}

  Json event_json(Event event) const;
  std::string event_text(Event event) const { return catalog_.name_or_number(event); }

  Json policy_json(const std::optional<Policy>& policy) const;
  std::string policy_text(const std::optional<Policy>& policy) const;

  // The members that list and show have in common.
  Json domain_json(const Domain& domain, const std::optional<Policy>& next_boot) const;
  std::string live_text(const Domain& domain) const;

 private:
  const EventCatalog& catalog_;
  std::optional<uint64_t> default_rate_;
  Capabilities host_;
};

Json identity_json(const Domain& domain);

Json counter_json(CounterId counter);
std::string counter_text(CounterId counter);

}  // namespace vpmuctl
