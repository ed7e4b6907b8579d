// SPDX-License-Identifier: MIT
#include <fmt/core.h>

#include "base/table.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/presenter.h"

namespace vpmuctl {
namespace {

Report host_info(const Pmu& host) {
  const Table table = {
      {"Hypervisor:", fmt::format("{}, vpmu ABI {}", host.hypervisor, host.abi_version)},
      {"CPUs:", fmt::format("{}, id {:#010x}", host.cpus, host.cpu_id)},
      {"PMU:", fmt::format("{}; guests see {}", host.hardware_version, host.guest_version)},
      {"Physical counters:", fmt::format("{} and the cycle counter, per CPU", host.counters)},
      {"Guest counters:", host.counter_obstacle
                              ? fmt::format("up to {}; {}", host.counters, *host.counter_obstacle)
                              : fmt::format("up to {} exact, or {} with --physical", host.counters,
                                            host.max_counters)},
      {"Direct mode:",
       host.direct_obstacle ? "unavailable: " + *host.direct_obstacle : "available"},
      {"Events:", fmt::format("{} declared; numbers up to {}", host.events.implemented.size(),
                              format_event_number(host.events.last))},
      {"Interrupt rate:",
       fmt::format("{}/s by default, {}/s at most", host.default_irq_rate, host.max_irq_rate)},
  };
  return {format_table(table), Json::object({
                                   {"hypervisor", host.hypervisor},
                                   {"abi_version", host.abi_version},
                                   {"cpus", host.cpus},
                                   {"cpu_id", host.cpu_id},
                                   {"hardware_pmu", host.hardware_version},
                                   {"guest_pmu", host.guest_version},
                                   {"counters", host.counters},
                                   {"max_counters", host.max_counters},
                                   {"counter_obstacle", host.counter_obstacle},
                                   {"max_event", host.events.last},
                                   {"max_filter_events", host.events.last + 1U},
                                   {"default_irq_rate", host.default_irq_rate},
                                   {"max_irq_rate", host.max_irq_rate},
                                   {"direct", !host.direct_obstacle},
                                   {"direct_obstacle", host.direct_obstacle},
                               })};
}

Json own_pmu_json(const Domain& domain, const Pmu& pmu) {
  return Json::object({{"domain", identity_json(domain)},
                       {"abi_version", pmu.abi_version},
                       {"architecture", pmu.architecture},
                       {"cpus", pmu.cpus},
                       {"cpu_id", pmu.cpu_id},
                       {"guest_pmu", pmu.guest_version},
                       {"counters", pmu.counters},
                       {"default_irq_rate", pmu.default_irq_rate},
                       {"max_irq_rate", pmu.max_irq_rate}});
}

Report qemu_info(const Inventory& inventory) {
  Table table = {{"DOMAIN", "ARCH", "PMU", "CPU ID", "VCPUS", "COUNTERS", "IRQ RATE", "AT MOST"}};
  Json::Array items;
  std::vector<std::string> notes;
  for (const Domain& domain : inventory.all()) {
    if (domain.unreachable) {
      notes.push_back(*domain.unreachable);
    } else if (domain.has_pmu()) {
      const Pmu& pmu = *domain.running->own_pmu;
      table.push_back({domain.label(), quote_if_needed(pmu.architecture),
                       quote_if_needed(pmu.guest_version), fmt::format("{:#010x}", pmu.cpu_id),
                       std::to_string(pmu.cpus), std::to_string(pmu.counters),
                       std::to_string(pmu.default_irq_rate), std::to_string(pmu.max_irq_rate)});
      items.push_back(own_pmu_json(domain, pmu));
    }
  }
  return {"Hypervisor: QEMU; each running domain with the vpmu device has an emulated PMU\n\n" +
              format_table(table),
          Json::object({{"hypervisor", "QEMU"}, {"domains", items}}), notes};
}

Report info(const Environment& environment, const Arguments& arguments) {
  return environment.hypervisor.shared() != nullptr
             ? host_info(environment.hypervisor.pmu())
             : qemu_info(open_inventory(environment, arguments));
}

}  // namespace

Command info_command() {
  return {.name = "info",
          .summary = "Describe the host's PMU, or each QEMU's",
          .examples = {"info"},
          .run = info};
}

}  // namespace vpmuctl
