// SPDX-License-Identifier: MIT
#include <fmt/core.h>

#include "base/table.h"
#include "cli/command.h"

namespace vpmuctl {
namespace {

Report info(const Environment& environment, const Arguments&) {
  const HostPmu host = environment.hypervisor.host();
  const Table table = {
      {"Hypervisor:", fmt::format("{}, vpmu ABI {}", host.hypervisor, host.abi_version)},
      {"CPUs:", fmt::format("{}, id {:#010x}", host.cpus, host.cpu_id)},
      {"PMU:", fmt::format("{}; guests see {}", host.hardware_version, host.guest_version)},
      {"Physical counters:", fmt::format("{} and the cycle counter, per CPU", host.counters)},
      {"Guest counters:",
       fmt::format("up to {} exact, or {} with --physical", host.counters, host.max_counters)},
      {"Events:",
       fmt::format("{} declared; numbers up to {}; {} in a filter", host.implemented.size(),
                   format_event_number(host.max_event), host.max_filter_events)},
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
                                   {"max_event", host.max_event},
                                   {"max_filter_events", host.max_filter_events},
                                   {"default_irq_rate", host.default_irq_rate},
                                   {"max_irq_rate", host.max_irq_rate},
                               })};
}

}  // namespace

Command info_command() {
  return {.name = "info", .summary = "Describe the host's PMU", .examples = {"info"}, .run = info};
}

}  // namespace vpmuctl
