// SPDX-License-Identifier: MIT
#include "report/metrics.h"

#include <prometheus/text_serializer.h>

#include <map>

#include "report/printable.h"

namespace vpmuctl {
namespace {

using prometheus::ClientMetric;
using prometheus::MetricFamily;
using prometheus::MetricType;

struct DomainCounter {
  const char* name;
  const char* help;
  uint64_t UsageTotals::*total;
  double per_unit = 1;
};

constexpr DomainCounter kDomainCounters[] = {
    {"vpmu_domain_cycles_total", "Cycles that the domain's vCPUs ran for while measured.",
     &UsageTotals::cycles},
    {"vpmu_domain_instructions_total", "Instructions that they executed while measured.",
     &UsageTotals::instructions},
    {"vpmu_domain_running_seconds_total", "Time for which the domain's vCPUs ran.",
     &UsageTotals::running_ns, 1e9},
    {"vpmu_domain_cycles_measured_seconds_total",
     "Running time in which the guest left a counter for cycles.", &UsageTotals::cycles_ns, 1e9},
    {"vpmu_domain_instructions_measured_seconds_total",
     "Running time in which the guest left a counter for instructions.",
     &UsageTotals::instructions_ns, 1e9},
};

using Labels = std::vector<ClientMetric::Label>;

// The id is no label, so that a series goes on after a reboot.  The domain's remains can linger
// beside it for a while, and Prometheus refuses a series twice: the newer life has it.
std::map<Labels, const DomainUsage*> by_labels(const Usage& usage) {
  std::map<Labels, const DomainUsage*> domains;
  for (const DomainUsage& each : usage.domains) {
    const DomainIdentity& domain = each.domain;
    auto& entry = domains[{{"domain", printable(domain.name)}, {"uuid", format_uuid(domain.uuid)}}];
    if (entry == nullptr || entry->domain.serial < domain.serial) {
      entry = &each;
    }
  }
  return domains;
}

void add_metric(MetricFamily& family, const Labels& labels, double value) {
  ClientMetric& metric = family.metric.emplace_back();
  metric.label = labels;
  (family.type == MetricType::Gauge ? metric.gauge.value : metric.counter.value) = value;
}

MetricFamily counter_family(const char* name, const char* help, const char* label,
                            std::initializer_list<std::pair<const char*, uint64_t>> values) {
  MetricFamily family{name, help, MetricType::Counter, {}};
  for (const auto& [text, value] : values) {
    add_metric(family, {{label, text}}, static_cast<double>(value));
  }
  return family;
}

}  // namespace

std::string format_metrics(const Usage& usage, const ProfileCounts& profiles) {
  const auto domains = by_labels(usage);
  std::vector<MetricFamily> families;
  for (const DomainCounter& counter : kDomainCounters) {
    families.push_back({counter.name, counter.help, MetricType::Counter, {}});
    for (const auto& [labels, each] : domains) {
      add_metric(families.back(), labels,
                 static_cast<double>(each->totals.*counter.total) / counter.per_unit);
    }
  }
  families.push_back({"vpmu_domain_id", "The domain's id.", MetricType::Gauge, {}});
  for (const auto& [labels, each] : domains) {
    add_metric(families.back(), labels, each->domain.id);
  }
  families.push_back(counter_family("vpmu_profiles_total",
                                    "Requests for a profile, by how they ended.", "result",
                                    {{"served", profiles.served},
                                     {"busy", profiles.busy},
                                     {"abandoned", profiles.abandoned},
                                     {"refused", profiles.refused}}));
  families.push_back(counter_family("vpmu_profile_samples_total",
                                    "Samples taken for the profiles that were served.", "kind",
                                    {{"counter", profiles.counter_samples},
                                     {"timer", profiles.timer_samples},
                                     {"lost", profiles.lost_samples}}));
  return prometheus::TextSerializer().Serialize(families);
}

}  // namespace vpmuctl
