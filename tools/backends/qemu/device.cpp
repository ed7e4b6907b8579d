// SPDX-License-Identifier: MIT
#include "backends/qemu/device.h"

#include <algorithm>

#include "backends/qemu/definition.h"
#include "backends/qemu/policy.h"
#include "base/text.h"

namespace vpmuctl {
namespace {

constexpr uint32_t kMonitorVersion = 1;
constexpr uint32_t kMostVcpus = 8192;  // Above any machine's, and commands visit each.

Pmu read_pmu(const JsonField& info) {
  Pmu pmu = any_qemu_pmu();
  pmu.architecture = info["architecture"].text();
  pmu.guest_version = info["model"].text();
  pmu.cpu_id = info["cpu-id"].number<uint32_t>();
  pmu.cpus = info["vcpus"].number_up_to(kMostVcpus);
  pmu.counters = pmu.max_counters = info["counters"].number_up_to(pmu.max_counters);
  pmu.default_irq_rate = info["default-irq-rate"].number<uint32_t>();
  pmu.max_irq_rate = info["max-irq-rate"].number<uint32_t>();
  return pmu;
}

// QEMU's own line about the device, without libvirt's preamble, the time and the argument.
std::optional<std::string> refusal_in(const std::string& message) {
  const size_t line = message.rfind("vpmu");
  const size_t program = message.rfind("-device ", line);
  if (line == std::string::npos || program == std::string::npos) {
    return std::nullopt;
  }
  const size_t reason = message.find("}: ", program);
  return std::string(trim(message.substr(reason == std::string::npos ? program : reason + 3)));
}

}  // namespace

Pmu any_qemu_pmu() {
  Pmu pmu;
  pmu.hypervisor = "QEMU";
  pmu.abi_version = kMonitorVersion;
  pmu.direct_obstacle = "it is for Xen on Arm, and QEMU emulates the counters";
  pmu.min_counters = 1;
  pmu.counters = pmu.max_counters = kCycleCounter;
  pmu.max_irq_rate = 1'000'000;
  for (const EventName& entry : qemu_events().architectural) {
    pmu.events.implemented.insert(entry.event);
  }
  pmu.events.declarable = pmu.events.implemented;
  pmu.events.first = *pmu.events.implemented.begin();
  pmu.events.last = *pmu.events.implemented.rbegin();
  pmu.events.guests_only = qemu_events().parse("TIME_BASE");
  pmu.events.hypervisor_mode = false;
  return pmu;
}

bool has_device(const LibvirtDomain& running) {
  return QemuDefinition(running.xml(Definition::kLive)).has_device();
}

RunningDomain query_device(const Monitor& monitor) {
  const JsonField info = monitor.call("query-vpmu");
  if (const uint64_t version = info["version"].number(); version != kMonitorVersion) {
    throw Error(Status::kAbiVersion,
                "the QEMU of {} has version {} of vpmu's commands, and this vpmuctl has version {}",
                monitor.label(), version, kMonitorVersion);
  }
  const Pmu pmu = read_pmu(info);
  RunningDomain domain{.id = monitor.domain().id().value_or(0),
                       .uuid = monitor.domain().uuid(),
                       .vcpus = pmu.cpus,
                       .state = info["state"].choice<PmuState>({"none", "active", "released"}),
                       .own_pmu = pmu};
  if (domain.state != PmuState::kNone) {
    domain.policy = read_qemu_policy(info["policy"]);
  }
  return domain;
}

Monitor monitor_of(const Libvirt& libvirt, const RunningDomain& domain) {
  const auto found = libvirt.find(format_uuid(domain.uuid));
  if (!found || found->id() != domain.id) {
    throw Error(Status::kDomainState, "the domain stopped meanwhile");
  }
  return Monitor(*found);
}

std::vector<Monitor> device_monitors(const Libvirt& libvirt) {
  std::vector<Monitor> monitors;
  for (const LibvirtDomain& domain : libvirt.domains()) {
    try {
      if (domain.id() && has_device(domain)) {
        query_device(Monitor(domain));
        monitors.emplace_back(domain);
      }
    } catch (const Error& error) {
      if (!error.means_gone()) {
        throw;
      }
    }
  }
  std::ranges::sort(monitors, {}, [](const Monitor& each) { return each.domain().id(); });
  return monitors;
}

Pmu try_device(const LibvirtDomain& domain) {
  const QemuDefinition definition(domain.xml(Definition::kConfig));
  try {
    const LibvirtDomain trial = domain.create_beside(definition.trial("pmu-trial"));
    const std::optional<Pmu> pmu = query_device(Monitor(trial)).own_pmu;
    trial.destroy();
    return *pmu;
  } catch (const Error& error) {
    if (const auto refusal = refusal_in(error.what())) {
      throw Error(Status::kNoVpmu, "the emulator of {} would not start with the vpmu device: {}",
                  quote_if_needed(domain.name()), *refusal);
    }
    throw;
  }
}

}  // namespace vpmuctl
