// SPDX-License-Identifier: MIT
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "base/uuid.h"
#include "policy/policy.h"

namespace vpmuctl {

// Event counters are numbered from 0.
using CounterId = uint32_t;
inline constexpr CounterId kCycleCounter = 31;

enum class PmuState { kNone, kActive, kReleased };

struct RunningDomain {
  uint32_t id = 0;
  Uuid uuid{};
  uint32_t vcpus = 0;
  PmuState state = PmuState::kNone;
  Policy policy;  // Meaningless in PmuState::kNone.
};

struct CounterStats {
  CounterId counter = 0;
  Event event = 0;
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
  std::vector<CounterStats> counters;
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

// A hypervisor with vpmu, on this host.  A call that fails throws Error and changes nothing.
class Hypervisor {
 public:
  struct Traits {
    const char* libvirt_uri;     // The default connection.
    const char* libvirt_driver;  // As virConnectGetType() names it.
    const EventCatalog& events;
  };

  virtual ~Hypervisor() = default;

  virtual Traits traits() const = 0;
  virtual HostPmu host() = 0;
  virtual Profiler& profiler() = 0;

  // The table that gives a domain its policy when it is created.  No policy means no entry.
  virtual std::map<Uuid, Policy> assignments() = 0;
  virtual std::optional<Policy> assignment(const Uuid& uuid) = 0;
  virtual void set_assignment(const Uuid& uuid, const std::optional<Policy>& policy) = 0;

  virtual std::vector<RunningDomain> domains() = 0;
  virtual void set_policy(const RunningDomain& domain, const Policy& policy) = 0;
  virtual void release(const RunningDomain& domain) = 0;
  virtual VcpuStats stats(const RunningDomain& domain, uint32_t vcpu) = 0;
  virtual CounterValues control(const RunningDomain& domain, uint32_t vcpu,
                                const CounterActions& actions) = 0;
};

}  // namespace vpmuctl
