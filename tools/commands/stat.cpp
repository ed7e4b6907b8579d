// SPDX-License-Identifier: MIT
#include <algorithm>
#include <map>
#include <set>

#include "base/table.h"
#include "base/text.h"
#include "cli/measuring.h"
#include "cli/time_span.h"
#include "cli/usage_view.h"

namespace vpmuctl {
namespace {

using namespace std::chrono_literals;

// A domain's totals go with it, so they are read as the measurement goes on.
constexpr auto kReadingInterval = 1s;
constexpr auto kKeepTallying = 10s;

// Each domain's latest totals, also after it has gone.
class Tally {
 public:
  explicit Tally(const Inventory& inventory) : reader_(inventory), first_(read()) {}

  Usage read() {
    Usage usage = reader_.read(kKeepTallying);
    lapsed_ |= time_ns_ != 0 && std::chrono::nanoseconds(usage.time_ns - time_ns_) > kKeepTallying;
    time_ns_ = usage.time_ns;
    running_.clear();
    for (const DomainUsage& each : usage.domains) {
      latest_[{each.domain.id, each.domain.serial}] = each;
      running_.insert(each.domain.serial);
    }
    return usage;
  }

  Usage growth() const {
    Usage last{time_ns_, {}};
    for (const auto& [key, each] : latest_) {
      last.domains.push_back(each);
    }
    return last.since(first_);
  }

  bool has_gone(const DomainIdentity& domain) const { return !running_.contains(domain.serial); }
  bool lapsed() const { return lapsed_; }

 private:
  UsageReader reader_;
  std::map<std::pair<uint32_t, uint32_t>, DomainUsage> latest_;  // By id and serial number.
  std::set<uint32_t> running_;
  uint64_t time_ns_ = 0;
  bool lapsed_ = false;
  Usage first_;  // Last, since read() sets the others.
};

std::vector<RunningDomain> chosen_domains(const Inventory& inventory, const Arguments& arguments) {
  std::vector<RunningDomain> chosen;
  if (arguments.has("--domain")) {
    for (const std::string& name : arguments.values.at("--domain")) {
      chosen.push_back(inventory.find_to_measure(name));
    }
  }
  return chosen;
}

// With its lives after a reboot, which keeps the UUID.
bool is_chosen(const DomainIdentity& domain, const std::vector<RunningDomain>& chosen) {
  return chosen.empty() || std::any_of(chosen.begin(), chosen.end(), [&](const auto& each) {
           return each.uuid == domain.uuid && (each.id == domain.id || each.uuid != kNilUuid);
         });
}

std::string totals_table(const Usage& usage) {
  const auto count = [](std::optional<uint64_t> value) {
    return value ? with_commas(*value) : "-";
  };
  Table rows = {{"ID", "SECONDS", "CYCLES", "INSTRUCTIONS", "IPC", "MEASURED", "DOMAIN"}};
  for (const auto& [domain, totals, own_clock_ns] : usage.domains) {
    rows.push_back({std::to_string(domain.id),
                    fmt::format("{:.3f}", static_cast<double>(totals.running_ns) / 1e9),
                    count(measured_cycles(totals)), count(measured_instructions(totals)),
                    ipc_text(totals), measured_text(totals), quote_if_needed(domain.name)});
  }
  return format_table(rows, rows[0].size() - 1) +
         fmt::format("{:.3f} s elapsed.\n", static_cast<double>(usage.time_ns) / 1e9);
}

Report stat(const Environment& environment, const Arguments& arguments) {
  const Inventory inventory = open_inventory_to_measure(environment, arguments);
  const std::vector<RunningDomain> chosen = chosen_domains(inventory, arguments);
  TimeSpan span(environment, arguments);
  Tally tally(inventory);
  span.begin();
  for (bool more = true; more; tally.read()) {
    more = span.wait(kReadingInterval);
  }
  Usage usage = tally.growth();
  std::erase_if(usage.domains, [&](const auto& each) { return !is_chosen(each.domain, chosen); });
  Report report{totals_table(usage), usage_json(usage),
                usage_notes(usage, *environment.hypervisor)};
  for (const auto& [domain, totals, own_clock_ns] : usage.domains) {
    if (tally.has_gone(domain)) {
      report.notes.push_back(fmt::format("{} (id {}) has stopped, and lacks up to its last second",
                                         quote_if_needed(domain.name), domain.id));
    }
  }
  if (tally.lapsed()) {
    report.notes.emplace_back("vpmuctl did not run for a while, and counting may have paused");
  }
  span.describe(report);
  return report;
}

}  // namespace

Command stat_command() {
  return {
      .name = "stat",
      .summary = "Count each domain's cycles and instructions",
      .parameters = {{.name = "--domain",
                      .help = "Only this domain; may be repeated",
                      .value = "DOMAIN",
                      .short_name = "-d",
                      .repeatable = true,
                      .completion = Completion::kRunningDomain},
                     duration_option(),
                     command_operand()},
      .examples = {"stat --duration 10", "stat -d web -d db --json -- ./load-test"},
      .run = stat,
  };
}

}  // namespace vpmuctl
