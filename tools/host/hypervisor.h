// SPDX-License-Identifier: MIT
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "base/error.h"
#include "base/uuid.h"
#include "host/libvirt.h"
#include "policy/edit.h"

namespace vpmuctl {

// Event counters are numbered from 0.
using CounterId = uint32_t;
inline constexpr CounterId kCycleCounter = 31;

enum class PmuState {
  kNone,
  kActive,
  kReleased,
  kNoDevice,  // Its QEMU runs without vpmu, so that it can't be measured either.
};

struct RunningDomain {
  uint32_t id = 0;
  Uuid uuid{};
  uint32_t vcpus = 0;
  PmuState state = PmuState::kNone;
  Policy policy{};  // Meaningless until there has been an assignment.
  // Set where there is no SharedHost.  The guest sees all of it, whatever the policy.
  std::optional<Pmu> own_pmu{};
  // It runs trapped although the table has direct mode for it, as a 32-bit guest does.  Outside
  // libvirt, the entry may instead be younger than the domain.
  bool direct_declined = false;
  // It asked for a PMU itself, as xl's vpmu=1 does, and gets one again without an assignment.
  bool asks_for_pmu = false;
  // Events that the PMU did not declare to it at its boot, since they were closed.
  EventSet hidden_at_boot{};

  bool has_pmu() const {
    return own_pmu || state == PmuState::kActive || state == PmuState::kReleased;
  }
  // Whether another boot would leave it in the mode that it is in.
  bool keeps_mode_under(const Policy& wanted) const {
    return wanted.direct == policy.direct || direct_declined;
  }
  uint64_t event_counters() const { return own_pmu ? own_pmu->counters : policy.counters; }
  bool has_cycle_counter() const { return !own_pmu; }
};

inline Error no_device(const std::string& label) {
  return {Status::kNoVpmu,
          "{} was started without the vpmu device; use 'vpmuctl assign --config', then shut it "
          "down and start it",
          label};
}

struct CounterStats {
  CounterId counter = 0;
  std::optional<Event> event{};
  // In place of an event: what the guest selected, which the hypervisor can't measure.
  std::optional<uint32_t> unsupported_selector{};
  bool enabled = false;
  bool denied = false;
  bool estimated = false;
  uint64_t active_ns = 0;
  uint64_t measured_ns = 0;
};

struct VcpuStats {
  bool stopped = false;
  uint32_t peak_physical = 0;
  uint64_t traps = 0;
  uint64_t interrupts = 0;
  uint64_t delayed_interrupts = 0;
  std::vector<CounterStats> counters{};
  std::optional<uint64_t> hypercalls{};  // Where guests have such a way to the PMU.
};

using CounterValues = std::map<CounterId, uint64_t>;

// Carried out in this order, with the vCPU paused.
struct CounterActions {
  bool stop = false;
  bool clear = false;
  CounterValues write;
  bool read = false;
  bool start = false;
};

class Profiler;

// What there is only where one hypervisor runs every domain, as Xen does.
class SharedHost {
 public:
  virtual ~SharedHost() = default;

  // The table that gives a domain its policy when it is created.  No policy means no entry.
  virtual std::map<Uuid, Policy> assignments() = 0;
  virtual std::optional<Policy> assignment(const Uuid& uuid) = 0;
  virtual void set_assignment(const Uuid& uuid, const std::optional<Policy>& policy) = 0;
  // Removes the entry, and keeps a domain that asks for a PMU itself from getting one again.
  virtual void withdraw_assignment(const Uuid& uuid) = 0;
};

// A hypervisor with vpmu, on this host.  A call that fails throws Error and changes nothing.
class Hypervisor {
 public:
  virtual ~Hypervisor() = default;

  virtual const EventCatalog& catalog() const = 0;
  // Without a SharedHost, what all domains' PMUs have in common, with limits that none exceeds.
  virtual Pmu pmu() = 0;
  virtual const NamedSets& sets() = 0;
  virtual Profiler& profiler() = 0;

  // Null where each domain is a process with a PMU and a clock of its own, as with QEMU.
  virtual SharedHost* shared() = 0;

  // Throws what every later call would, as far as that is known without libvirt.
  void require_usable() { pmu(); }

  // What a policy without a rate gets.  Unset if only the domain's running QEMU could say.
  std::optional<uint64_t> default_irq_rate(const std::optional<RunningDomain>& domain) {
    if (shared() != nullptr) {
      return pmu().default_irq_rate;
    }
    return domain && domain->own_pmu ? std::optional(domain->own_pmu->default_irq_rate)
                                     : std::nullopt;
  }

  // A connection to its driver.  An empty URI is the usual one.
  virtual Libvirt libvirt(const std::string& uri) = 0;

  // Only their ids, UUIDs and modes are sure to be set, so that one's trouble spares the others.
  virtual std::vector<RunningDomain> domains() = 0;
  // Sets the rest.
  virtual RunningDomain examine(const RunningDomain& domain) = 0;

  virtual void set_policy(const RunningDomain& domain, const Policy& policy) = 0;
  virtual void release(const RunningDomain& domain) = 0;
  virtual VcpuStats stats(const RunningDomain& domain, uint32_t vcpu) = 0;
  virtual CounterValues control(const RunningDomain& domain, uint32_t vcpu,
                                const CounterActions& actions) = 0;
};

}  // namespace vpmuctl
