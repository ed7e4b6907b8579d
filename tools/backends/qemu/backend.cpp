// SPDX-License-Identifier: MIT
#include "cli/backend.h"

#include "backends/qemu/qemu.h"
#include "base/table.h"
#include "base/text.h"
#include "cli/presenter.h"

namespace vpmuctl {
namespace {

std::unique_ptr<Hypervisor> open_qemu(const std::string& uri) {
  const std::string text(trim(uri));
  const std::string scheme = lower(text.substr(0, text.find(':')));
  const std::string usual = scheme + text.substr(scheme.size());
  return usual.starts_with("qemu:") || usual.starts_with("qemu+") ? make_qemu(usual) : nullptr;
}

Json own_pmu_json(const Domain& domain, const Pmu& pmu) {
  return {{"domain", identity_json(domain)},
          {"abi_version", pmu.abi_version},
          {"architecture", pmu.architecture},
          {"cpus", pmu.cpus},
          {"cpu_id", pmu.cpu_id},
          {"guest_pmu", pmu.guest_version},
          {"counters", pmu.counters},
          {"default_irq_rate", pmu.default_irq_rate},
          {"max_irq_rate", pmu.max_irq_rate}};
}

Report info(const Environment& environment, const Arguments& arguments) {
  Table table = {{"DOMAIN", "ARCH", "PMU", "CPU ID", "VCPUS", "COUNTERS", "IRQ RATE", "AT MOST"}};
  Json::array_t items;
  std::vector<std::string> notes;
  for (const Domain& domain : open_inventory(environment, arguments).all()) {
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

}  // namespace

Backend qemu_backend() { return {.open = open_qemu, .info = info}; }

}  // namespace vpmuctl
