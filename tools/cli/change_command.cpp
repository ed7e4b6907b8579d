// SPDX-License-Identifier: MIT
#include "cli/change_command.h"

#include "base/table.h"
#include "cli/presenter.h"
#include "domain/plan.h"
#include "domain/transaction.h"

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
  own.push_back(
      {.name = "--dry-run", .help = "Show the assignments before and after, and change nothing"});
  return own;
}

Report run_change(const Environment& environment, const Arguments& arguments,
                  const std::optional<Edit>& edit) {
  const Inventory inventory = open_inventory(environment, arguments);
  const HostLock lock(environment.lock_path, environment.lock_patience);
  const std::string& wanted = arguments.text("DOMAIN");
  const Domain domain = edit ? inventory.find_or_expect(wanted) : inventory.find(wanted);
  const Presenter presenter(*environment.hypervisor, domain.running);
  const Scope scope{arguments.has("--live"), arguments.has("--config")};
  const bool dry_run = arguments.has("--dry-run");
  const Outcome outcome = apply_change(*environment.hypervisor, domain,
                                       {edit, scope, arguments.has("--force"), dry_run});

  Table table = {{"Domain:", domain.label()}};
  const auto add = [&](const std::string& place, const std::optional<Policy>& before,
                       const std::optional<Policy>& after) {
    if (dry_run) {
      table.push_back({place + " before:", presenter.policy_text(before)});
    }
    table.push_back({place + (dry_run ? " after:" : ":"), presenter.policy_text(after)});
  };
  if (domain.running) {
    add("Live", domain.policy_in_force(), outcome.in_force);
  }
  if (!domain.made_at_host_boot()) {
    add("Next boot", outcome.next_boot_before, outcome.next_boot);
  }
  const Json before = {{"live", presenter.policy_json(domain.policy_in_force())},
                       {"next_boot", presenter.policy_json(outcome.next_boot_before)}};
  const Json applied = {{"live", outcome.scope.live}, {"config", outcome.scope.config}};
  return {format_table(table),
          Json::object({{"domain", identity_json(domain)},
                        {"scope", applied},
                        {"live", presenter.policy_json(outcome.in_force)},
                        {"next_boot", presenter.policy_json(outcome.next_boot)},
                        {"needs_boot", outcome.needs_boot},
                        {"dry_run", dry_run},
                        {"before", before}}),
          outcome.notes};
}

}  // namespace vpmuctl
