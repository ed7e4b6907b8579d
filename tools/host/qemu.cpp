// SPDX-License-Identifier: MIT
#include "host/qemu.h"

#include <algorithm>

#include "base/text.h"
#include "host/qemu_device.h"
#include "host/qemu_profiler.h"
#include "policy/qemu_policy.h"

namespace vpmuctl {
namespace {

CounterId read_counter_id(const JsonField& item) {
  return item["counter"].number_up_to(kCycleCounter - 1);
}

CounterStats read_counter_stats(const JsonField& item) {
  constexpr uint32_t kUnsupported = 0x8000;
  CounterStats stats{.counter = read_counter_id(item),
                     .enabled = item["enabled"].flag(),
                     .denied = item["denied"].flag(),
                     .estimated = item["estimated"].flag(),
                     .active_ns = item["active-ns"].number(),
                     .measured_ns = item["measured-ns"].number()};
  if (const auto event = item["event"].number<uint32_t>(); event >= kUnsupported) {
    stats.unsupported_selector = event & ~kUnsupported;
  } else if (event != 0) {
    stats.event = event;
  }
  return stats;
}

class Qemu final : public Hypervisor {
 public:
  explicit Qemu(std::string uri)
      : uri_(std::move(uri)), profiler_(make_qemu_profiler([this] { return connection(); })) {}

  const EventCatalog& catalog() const override { return qemu_events(); }
  Pmu pmu() override { return any_qemu_pmu(); }
  const NamedSets& sets() override { return sets_; }
  Profiler& profiler() override { return *profiler_; }
  SharedHost* shared() override { return nullptr; }
  Libvirt libvirt(const std::string&) override { return connection(); }

  std::vector<RunningDomain> domains() override {
    std::vector<RunningDomain> running;
    for (const LibvirtDomain& domain : connection().domains()) {
      if (const auto id = domain.id()) {
        running.push_back({.id = *id, .uuid = domain.uuid(), .state = PmuState::kNoDevice});
      }
    }
    std::ranges::sort(running, {}, &RunningDomain::id);
    return running;
  }

  RunningDomain examine(const RunningDomain& domain) override {
    const Monitor monitor = monitor_of(connection(), domain);
    return has_device(monitor.domain()) ? query_device(monitor) : domain;
  }

  void set_policy(const RunningDomain& domain, const Policy& policy) override {
    monitor_of(connection(), domain).call("vpmu-set-policy", qemu_policy_json(policy));
  }

  void release(const RunningDomain& domain) override {
    monitor_of(connection(), domain).call("vpmu-release");
  }

  VcpuStats stats(const RunningDomain& domain, uint32_t vcpu) override {
    const JsonField reply =
        monitor_of(connection(), domain).call("query-vpmu-vcpu", Json::object({{"vcpu", vcpu}}));
    VcpuStats stats{.stopped = reply["stopped"].flag(),
                    .peak_physical = reply["peak-physical"].number<uint32_t>(),
                    .traps = reply["traps"].number(),
                    .interrupts = reply["interrupts"].number(),
                    .delayed_interrupts = reply["delayed-interrupts"].number()};
    if (domain.own_pmu && domain.own_pmu->architecture == "sparc") {
      stats.hypercalls = reply["hypercalls"].number();
    }
    for (const JsonField& item : reply["counters"].items()) {
      stats.counters.push_back(read_counter_stats(item));
    }
    return stats;
  }

  CounterValues control(const RunningDomain& domain, uint32_t vcpu,
                        const CounterActions& actions) override {
    Json::Array writes;
    for (const auto& [id, value] : actions.write) {
      writes.push_back(Json::object({{"counter", id}, {"value", value}}));
    }
    const Json arguments = Json::object({{"vcpu", vcpu},
                                         {"stop", actions.stop},
                                         {"clear", actions.clear},
                                         {"write", writes},
                                         {"read", actions.read},
                                         {"start", actions.start}});
    CounterValues values;
    for (const JsonField& item :
         monitor_of(connection(), domain).call("vpmu-control", arguments).items()) {
      values[read_counter_id(item)] = item["value"].number();
    }
    return values;
  }

 private:
  const Libvirt& connection() {
    if (!connection_) {
      connection_.emplace(uri_, "QEMU");
    }
    return *connection_;
  }

  // Each is made from the guest's own instructions or its own clock.
  const EventSupport events_ = any_qemu_pmu().events;
  const NamedSets sets_{events_.implemented, events_.implemented, {}, events_.last};
  std::string uri_;
  std::optional<Libvirt> connection_;
  std::unique_ptr<Profiler> profiler_;
};

}  // namespace

bool is_qemu_uri(const std::string& uri) {
  const std::string text = lower(trim(uri));
  return text.starts_with("qemu:") || text.starts_with("qemu+");
}

std::unique_ptr<Hypervisor> make_qemu(const std::string& uri) {
  const std::string text(trim(uri));
  const size_t colon = text.find(':');
  return std::make_unique<Qemu>(
      colon == std::string::npos ? text : lower(text.substr(0, colon)) + text.substr(colon));
}

}  // namespace vpmuctl
