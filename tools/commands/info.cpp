// SPDX-License-Identifier: MIT
#include <fmt/core.h>

#include "base/table.h"
#include "cli/backend.h"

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

Report info(const Environment& environment, const Arguments& arguments) {
  const auto& own = environment.backend->info;
  return own ? own(environment, arguments) : host_info(environment.hypervisor->pmu());
}

}  // namespace

Command info_command() {
  return {.name = "info",
          .summary = "Describe the host's PMU, or each QEMU's",
          .examples = {"info"},
          .run = info};
}

}  // namespace vpmuctl
