// SPDX-License-Identifier: MIT
#include "host/xen.h"

#include <vpmu-control.h>

#include <algorithm>
#include <bit>
#include <cerrno>

#include "base/error.h"
#include "host/xen_op.h"
#include "host/xen_profiler.h"

namespace vpmuctl {
namespace {

static_assert(kCycleCounter == XEN_VPMU_CYCLE_COUNTER);

// The library's sets, in the order of NamedSet.
constexpr std::array<uint32_t, 3> kAbiSets = {XEN_VPMU_EVENTS_BASIC, XEN_VPMU_EVENTS_CORE,
                                              XEN_VPMU_EVENTS_ALL};

xen_vpmu_op make_assignment_op(uint32_t cmd, const Uuid& uuid) {
  xen_vpmu_op op = make_op(cmd);
  std::copy(uuid.begin(), uuid.end(), op.u.assignment.uuid);
  return op;
}

xen_vpmu_filter_op with_filter(xen_vpmu_op op) {
  op.cmd |= XEN_VPMU_WITH_FILTER;
  return {op, {}};
}

// The events whose bits are set, where bit 0 of the first word is event `first`.
EventSet events_of(std::span<const uint32_t> words, unsigned first = 0) {
  EventSet events;
  for (const uint32_t word : words) {
    for (uint32_t bits = word; bits != 0; bits &= bits - 1) {
      events.insert(events.end(), first + std::countr_zero(bits));
    }
    first += 32;
  }
  return events;
}

// The policy has passed check_policy(), so it fits.
void to_abi(const Policy& policy, xen_vpmu_policy& abi, xen_vpmu_filter& filter) {
  abi.counters = policy.counters;
  abi.physical = policy.share();
  abi.max_irq_rate = policy.max_irq_rate.value_or(0);
  filter.kind = policy.filter == Filter::kAllow ? XEN_VPMU_FILTER_ALLOW : XEN_VPMU_FILTER_DENY;
  filter.set = kAbiSets.at(static_cast<size_t>(policy.set));
  for (const Event event : policy.events) {
    filter.listed[event / 32] |= 1U << event % 32;
  }
}

Policy from_abi(const xen_vpmu_policy& abi, uint32_t mode, const xen_vpmu_filter& filter) {
  Policy policy;
  policy.direct = mode == XEN_VPMU_MODE_DIRECT;
  policy.counters = abi.counters;
  if (abi.physical != abi.counters) {
    policy.physical = abi.physical;
  }
  if (filter.kind == XEN_VPMU_FILTER_ALLOW) {
    policy.filter = Filter::kAllow;
  } else {
    policy.set = static_cast<NamedSet>(std::ranges::find(kAbiSets, filter.set) - kAbiSets.begin());
  }
  policy.events = events_of(filter.listed);
  if (abi.max_irq_rate != 0) {
    policy.max_irq_rate = abi.max_irq_rate;
  }
  return policy;
}

RunningDomain from_abi(const xen_vpmu_domain& abi, const xen_vpmu_filter& filter) {
  const PmuState state = abi.state == XEN_VPMU_STATE_NONE       ? PmuState::kNone
                         : abi.state == XEN_VPMU_STATE_RELEASED ? PmuState::kReleased
                                                                : PmuState::kActive;
  RunningDomain domain{abi.ref.domid, std::to_array(abi.ref.uuid), abi.nr_vcpus, state,
                       from_abi(abi.policy, abi.mode, filter)};
  domain.asks_for_pmu = (abi.flags & XEN_VPMU_DOMAIN_ASKS) != 0;
  domain.hidden_at_boot = events_of(std::span(abi.hidden_at_boot).first(2));
  domain.hidden_at_boot.merge(events_of(std::span(abi.hidden_at_boot).last(2), 0x4000));
  return domain;
}

CounterStats from_abi(CounterId counter, const xen_vpmu_counter_stats& abi) {
  return {.counter = counter,
          .event = static_cast<Event>(abi.event),
          .enabled = (abi.flags & XEN_VPMU_COUNTER_ENABLED) != 0,
          .denied = (abi.flags & XEN_VPMU_COUNTER_DENIED) != 0,
          .estimated = (abi.flags & XEN_VPMU_COUNTER_ESTIMATED) != 0,
          .active_ns = abi.active_ns,
          .measured_ns = abi.measured_ns};
}

// As in struct xen_vpmu_info.
std::string pmu_version(unsigned field) {
  static const std::map<unsigned, const char*> kNames = {
      {2, "PMUv2"},   {1, "PMUv3"},   {4, "PMUv3p1"}, {5, "PMUv3p4"},
      {6, "PMUv3p5"}, {7, "PMUv3p7"}, {8, "PMUv3p8"}, {9, "PMUv3p9"}};
  const auto name = kNames.find(field);
  return name != kNames.end() ? name->second : fmt::format("PMUVer {}", field);
}

std::optional<std::string> direct_obstacle(const xen_vpmu_info& info) {
  constexpr unsigned kPmuV3p5 = 6;
  constexpr unsigned kPmuV3p8 = 8;
  if ((info.features & XEN_VPMU_FEATURE_DIRECT) != 0) {
    return std::nullopt;
  }
  if (info.host_version < kPmuV3p5 || info.host_version > kPmuV3p8) {
    return fmt::format("it needs FEAT_FGT and a PMU from {} to {}, and this host has {}",
                       pmu_version(kPmuV3p5), pmu_version(kPmuV3p8),
                       pmu_version(info.host_version));
  }
  return "this CPU lacks fine-grained traps (FEAT_FGT), or this Xen is too old to use them";
}

// Each PMCEID register has 32 events from 0 in its low half, and 32 from 0x4000 in its high half.
void decode_pmceid(const xen_vpmu_info& info, EventSupport& events) {
  for (unsigned reg = 0; reg < std::size(info.pmceid); ++reg) {
    for (unsigned bit = 0; bit < 64; ++bit) {
      const Event event = (bit < 32 ? 0 : 0x4000) + 32 * reg + bit % 32;
      events.declarable.insert(event);
      if ((info.pmceid[reg] >> bit & 1) != 0) {
        events.implemented.insert(event);
      }
    }
  }
}

class Xen final : public Hypervisor, public SharedHost {
 public:
  explicit Xen(const XenAccess& access)
      : call_(access.call), profiler_(make_xen_profiler(access)) {}

  const EventCatalog& catalog() const override { return arm_events(); }
  Profiler& profiler() override { return *profiler_; }
  SharedHost* shared() override { return this; }

  Libvirt libvirt(const std::string& uri) override {
    return {uri.empty() ? "xen:///system" : uri, "Xen"};
  }

  Pmu pmu() override {
    xen_vpmu_op op = make_op(XEN_VPMU_get_info);
    call(op);
    const xen_vpmu_info& info = op.u.info;
    Pmu host;
    host.hypervisor = "Xen";
    host.abi_version = XEN_VPMU_VERSION;
    host.architecture = "arm";
    host.hardware_version = pmu_version(info.host_version);
    host.guest_version = pmu_version(info.guest_version);
    host.cpu_id = info.midr;
    host.cpus = info.nr_cpus;
    host.counters = info.counters;
    host.max_counters = XEN_VPMU_MAX_COUNTERS;
    if ((info.features & XEN_VPMU_FEATURE_IGNORES_ABSENT) != 0) {
      host.max_counters = info.counters;
      host.counter_obstacle =
          "this CPU ignores accesses to counters that it lacks, so more would read 0";
    }
    host.default_irq_rate = info.default_irq_rate;
    host.max_irq_rate = XEN_VPMU_MAX_IRQ_RATE;
    host.events.last = info.max_event;
    host.direct_obstacle = direct_obstacle(info);
    decode_pmceid(info, host.events);
    return host;
  }

  const NamedSets& sets() override {
    if (!sets_) {
      sets_ = {open_events({.set = NamedSet::kBasic}), open_events({.set = NamedSet::kCore}),
               open_events({.filter = Filter::kAllow}), pmu().events.last};
    }
    return *sets_;
  }

  std::map<Uuid, Policy> assignments() override {
    std::map<Uuid, Policy> table;
    Uuid uuid = kNilUuid;
    while (const auto policy = read_assignment(XEN_VPMU_next_assignment, uuid)) {
      table[uuid] = *policy;
    }
    return table;
  }

  std::optional<Policy> assignment(const Uuid& uuid) override {
    Uuid same = uuid;
    return read_assignment(XEN_VPMU_get_assignment, same);
  }

  void set_assignment(const Uuid& uuid, const std::optional<Policy>& policy) override {
    if (!policy) {
      xen_vpmu_op op = make_assignment_op(XEN_VPMU_clear_assignment, uuid);
      call(op, ENOENT);
      return;
    }
    xen_vpmu_filter_op whole = with_filter(make_assignment_op(
        policy->direct ? XEN_VPMU_set_direct_assignment : XEN_VPMU_set_assignment, uuid));
    to_abi(*policy, whole.op.u.assignment.policy, whole.filter);
    call(whole.op);
  }

  void withdraw_assignment(const Uuid& uuid) override {
    xen_vpmu_op op = make_assignment_op(XEN_VPMU_withdraw_assignment, uuid);
    call(op);
  }

  std::vector<RunningDomain> domains() override {
    std::vector<RunningDomain> domains;
    for (;;) {
      xen_vpmu_op op = make_op(XEN_VPMU_next_domain);
      op.u.domain.ref.domid = domains.empty() ? 0 : domains.back().id + 1;
      if (!call(op, ESRCH)) {
        return domains;
      }
      const xen_vpmu_domain& abi = op.u.domain;
      domains.push_back({.id = abi.ref.domid,
                         .uuid = std::to_array(abi.ref.uuid),
                         .policy = {.direct = abi.mode == XEN_VPMU_MODE_DIRECT}});
    }
  }

  RunningDomain examine(const RunningDomain& domain) override {
    xen_vpmu_filter_op whole = with_filter(make_op(XEN_VPMU_next_domain));
    whole.op.u.domain.ref.domid = domain.id;
    call(whole.op);
    RunningDomain found = from_abi(whole.op.u.domain, whole.filter);
    if (found.id != domain.id || found.uuid != domain.uuid) {
      throw domain_has_gone();
    }
    found.direct_declined = declined_direct(found);
    return found;
  }

  void set_policy(const RunningDomain& domain, const Policy& policy) override {
    xen_vpmu_filter_op whole = with_filter(make_op(XEN_VPMU_set_domain));
    whole.op.u.domain.ref = to_abi(domain);
    to_abi(policy, whole.op.u.domain.policy, whole.filter);
    call(whole.op);
  }

  void release(const RunningDomain& domain) override {
    xen_vpmu_op op = make_op(XEN_VPMU_release_domain);
    op.u.domain.ref = to_abi(domain);
    call(op);
  }

  VcpuStats stats(const RunningDomain& domain, uint32_t vcpu) override {
    xen_vpmu_op op = make_op(XEN_VPMU_get_vcpu_stats);
    xen_vpmu_vcpu_stats& abi = op.u.stats;
    abi.ref = to_abi(domain);
    abi.vcpu = vcpu;
    call(op);
    VcpuStats stats{abi.stopped != 0, abi.peak_physical,      abi.traps,
                    abi.interrupts,   abi.delayed_interrupts, {}};
    for (CounterId id = 0; id < XEN_VPMU_NR_COUNTERS; ++id) {
      if (id < domain.policy.counters || id == kCycleCounter) {
        stats.counters.push_back(from_abi(id, abi.counter[id]));
      }
    }
    return stats;
  }

  CounterValues control(const RunningDomain& domain, uint32_t vcpu,
                        const CounterActions& actions) override {
    xen_vpmu_op op = make_op(XEN_VPMU_counters);
    xen_vpmu_counters& abi = op.u.counters;
    abi.ref = to_abi(domain);
    abi.vcpu = vcpu;
    abi.actions = (actions.stop ? XEN_VPMU_COUNTERS_STOP : 0) |
                  (actions.clear ? XEN_VPMU_COUNTERS_CLEAR : 0) |
                  (actions.write.empty() ? 0 : XEN_VPMU_COUNTERS_WRITE) |
                  (actions.read ? XEN_VPMU_COUNTERS_READ : 0) |
                  (actions.start ? XEN_VPMU_COUNTERS_START : 0);
    for (const auto& [id, value] : actions.write) {
      abi.mask |= 1U << id;
      abi.value[id] = value;
    }
    call(op);
    CounterValues values;
    for (CounterId id = 0; actions.read && id < XEN_VPMU_NR_COUNTERS; ++id) {
      if ((abi.mask >> id & 1) != 0) {
        values[id] = abi.value[id];
      }
    }
    return values;
  }

 private:
  EventSet open_events(const Policy& policy) {
    xen_vpmu_filter_op whole = with_filter(make_op(XEN_VPMU_resolve_filter));
    xen_vpmu_policy unused{};
    to_abi(policy, unused, whole.filter);
    call(whole.op);
    return events_of(whole.filter.listed);
  }

  // `uuid` becomes that of the entry.
  std::optional<Policy> read_assignment(uint32_t cmd, Uuid& uuid) {
    xen_vpmu_filter_op whole = with_filter(make_assignment_op(cmd, uuid));
    if (!call(whole.op, ENOENT)) {
      return std::nullopt;
    }
    const xen_vpmu_assignment& entry = whole.op.u.assignment;
    uuid = std::to_array(entry.uuid);
    return from_abi(entry.policy, entry.mode, whole.filter);
  }

  // Xen does not tell a guest's width.  The entry that the domain was created from does, since the
  // hook leaves it in the table for as long as the domain runs.
  bool declined_direct(const RunningDomain& domain) {
    if (!domain.has_pmu() || domain.policy.direct || domain.uuid == kNilUuid) {
      return false;
    }
    const auto entry = assignment(domain.uuid);
    return entry && entry->direct && entry->counters == domain.policy.counters;
  }

  // Returns false for the one error that is an answer rather than a failure.
  bool call(xen_vpmu_op& op, int absent = 0) { return call_xen(call_, op, {absent}) == 0; }

  XenCall call_;
  std::unique_ptr<Profiler> profiler_;
  std::optional<NamedSets> sets_;
};

}  // namespace

std::unique_ptr<Hypervisor> make_xen(const XenAccess& access) {
  return std::make_unique<Xen>(access);
}

}  // namespace vpmuctl
