// SPDX-License-Identifier: MIT
#include "cli/change_command.h"

#include "base/table.h"
#include "cli/presenter.h"
#include "domain/change.h"

namespace vpmuctl {

std::vector<Parameter> change_parameters(std::vector<Parameter> own) {
  own.insert(own.begin(), domain_operand());
  own.push_back({.name = "--live", .help = "Change the running domain"});
  own.push_back({.name = "--config", .help = "Change what it gets from its next boot on"});
  own.push_back({.name = "--current",
                 .help = "--live if it runs, or else --config (the default)",
                 .excludes = {"--live", "--config"}});
  own.push_back({.name = "--force",
                 .help = "Discard damaged or newer metadata, and do without QEMU's trial start"});
  return own;
}

Report run_change(const Environment& environment, const Arguments& arguments,
                  const std::optional<Policy>& policy) {
  const Inventory inventory = open_inventory(environment, arguments);
  const HostLock lock(environment.lock_path, environment.lock_patience);
  const std::string& wanted = arguments.text("DOMAIN");
  const Domain domain = policy ? inventory.find_or_expect(wanted) : inventory.find(wanted);
  const Presenter presenter(environment.hypervisor, domain.running);
  const Scope scope{arguments.has("--live"), arguments.has("--config")};
  const Outcome outcome =
      apply_change(environment.hypervisor, domain, {policy, scope, arguments.has("--force")});

  Table table = {{"Domain:", domain.label()}};
  if (domain.running) {
    table.push_back({"Live:", presenter.policy_text(outcome.in_force)});
  }
  if (!domain.made_at_host_boot()) {
    table.push_back({"Next boot:", presenter.policy_text(outcome.next_boot)});
  }
  const Json applied =
      Json::object({{"live", outcome.scope.live}, {"config", outcome.scope.config}});
  return {format_table(table),
          Json::object({{"domain", identity_json(domain)},
                        {"scope", applied},
                        {"live", presenter.policy_json(outcome.in_force)},
                        {"next_boot", presenter.policy_json(outcome.next_boot)},
                        {"needs_boot", outcome.needs_boot}}),
          outcome.notes};
}

}  // namespace vpmuctl
