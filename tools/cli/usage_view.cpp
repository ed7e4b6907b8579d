// SPDX-License-Identifier: MIT
#include "cli/usage_view.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace vpmuctl {
namespace {

std::optional<double> share(uint64_t measured_ns, const UsageTotals& totals) {
  if (totals.running_ns == 0) {
    return std::nullopt;
  }
  return std::min(static_cast<double>(measured_ns) / static_cast<double>(totals.running_ns), 1.0);
}

// Rounded down, so that only the whole is 100%.
std::string share_text(uint64_t measured_ns, const UsageTotals& totals) {
  const auto part = share(measured_ns, totals);
  return part ? fmt::format("{}%", std::floor(*part * 100 + 1e-9)) : "-";
}

std::optional<uint64_t> measured(uint64_t count, uint64_t measured_ns, const UsageTotals& totals) {
  return measured_ns != 0 || totals.running_ns == 0 ? std::optional(count) : std::nullopt;
}

bool runs_direct(const DomainIdentity& domain, const std::vector<RunningDomain>& running) {
  return std::any_of(running.begin(), running.end(), [&](const RunningDomain& each) {
    return each.id == domain.id && each.uuid == domain.uuid && each.policy.direct;
  });
}

}  // namespace

std::string with_commas(uint64_t number) { return fmt::to_string(fmt::group_digits(number)); }

std::optional<uint64_t> measured_cycles(const UsageTotals& totals) {
  return measured(totals.cycles, totals.cycles_ns, totals);
}

std::optional<uint64_t> measured_instructions(const UsageTotals& totals) {
  return measured(totals.instructions, totals.instructions_ns, totals);
}

std::string ipc_text(const UsageTotals& totals) {
  const auto value = ipc(totals);
  return value ? fmt::format("{:.2f}", *value) : "-";
}

std::string measured_text(const UsageTotals& totals) {
  const std::string cycles = share_text(totals.cycles_ns, totals);
  const std::string instructions = share_text(totals.instructions_ns, totals);
  return cycles == instructions ? cycles : cycles + "/" + instructions;
}

Json identity_json(const DomainIdentity& domain) {
  return {{"name", domain.name}, {"id", domain.id}, {"uuid", format_uuid(domain.uuid)}};
}

Json usage_json(const Usage& usage) {
  Json::array_t items;
  for (const auto& [domain, totals, own_clock_ns] : usage.domains) {
    items.push_back({{"domain", identity_json(domain)},
                     {"running_ns", totals.running_ns},
                     {"cycles", measured_cycles(totals)},
                     {"instructions", measured_instructions(totals)},
                     {"ipc", ipc(totals)},
                     {"cycles_share", share(totals.cycles_ns, totals)},
                     {"instructions_share", share(totals.instructions_ns, totals)}});
    if (own_clock_ns) {
      items.back()["virtual_ns"] = own_clock_ns;
    }
  }
  return {{"duration_ns", usage.time_ns}, {"domains", items}};
}

std::vector<std::string> usage_notes(const Usage& usage, Hypervisor& hypervisor) {
  const Event instructions = *hypervisor.catalog().parse("instructions").begin();
  const bool counts_instructions = hypervisor.pmu().events.implemented.contains(instructions);
  std::vector<std::string> notes;
  if (!counts_instructions) {
    notes.emplace_back("this CPU does not count instructions");
  }
  if (usage.domains.empty()) {
    notes.push_back(hypervisor.profiler().why_no_usage());
  }
  const auto running =
      hypervisor.capabilities().modes ? hypervisor.domains() : std::vector<RunningDomain>();
  for (const auto& [domain, totals, own_clock_ns] : usage.domains) {
    const bool partial = totals.cycles_ns < totals.running_ns ||
                         (counts_instructions && totals.instructions_ns < totals.running_ns);
    if (partial && runs_direct(domain, running)) {
      notes.push_back(
          fmt::format("{} is in direct mode, which leaves no counter to measure it with",
                      quote_if_needed(domain.name)));
    } else if (partial) {
      notes.push_back(fmt::format(
          "{} did not always leave a counter free, so its counts cover only the MEASURED share",
          quote_if_needed(domain.name)));
    }
  }
  return notes;
}

}  // namespace vpmuctl
