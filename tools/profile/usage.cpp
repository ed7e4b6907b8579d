// SPDX-License-Identifier: MIT
#include "profile/usage.h"

namespace vpmuctl {

Usage Usage::since(const Usage& earlier) const {
  std::map<uint32_t, DomainUsage> before;
  for (const DomainUsage& each : earlier.domains) {
    before[each.domain.serial] = each;
  }
  Usage growth{time_ns - earlier.time_ns, domains};
  for (auto& [domain, totals, own_clock_ns] : growth.domains) {
    if (own_clock_ns) {
      *own_clock_ns -= before[domain.serial].own_clock_ns.value_or(0);
    }
    const UsageTotals& base = before[domain.serial].totals;  // A new domain's totals began at 0.
    totals = {totals.running_ns - base.running_ns, totals.cycles - base.cycles,
              totals.instructions - base.instructions, totals.cycles_ns - base.cycles_ns,
              totals.instructions_ns - base.instructions_ns};
  }
  return growth;
}

std::optional<double> ipc(const UsageTotals& totals) {
  if (totals.cycles == 0 || totals.cycles_ns == 0 || totals.instructions_ns == 0) {
    return std::nullopt;
  }
  // As rates, since the two may have been measured for different times.
  const auto rate = [](uint64_t count, uint64_t ns) {
    return static_cast<double>(count) / static_cast<double>(ns);
  };
  return rate(totals.instructions, totals.instructions_ns) / rate(totals.cycles, totals.cycles_ns);
}

Usage UsageReader::read(std::chrono::seconds keep) {
  const UsageReadings readings =
      inventory_.hypervisor().profiler().usage(std::min(keep, kLongestKeep));
  Usage usage{readings.now_ns, {}};
  std::map<uint32_t, DomainIdentity> named;
  for (const UsageReading& reading : readings.domains) {
    DomainIdentity domain{reading.serial, reading.id, reading.uuid, ""};
    // A domain exists before its toolstack names it, so only a real name is remembered.
    const auto known = known_.find(reading.serial);
    const auto name = known != known_.end() ? known->second.name
                                            : inventory_.known_name(reading.id, reading.uuid);
    domain.name = name.value_or(Inventory::nameless(reading.id));
    if (name) {
      named[reading.serial] = domain;
    }
    usage.domains.push_back({domain, reading.totals, reading.own_clock_ns});
  }
  known_ = std::move(named);
  return usage;
}

}  // namespace vpmuctl
