// SPDX-License-Identifier: MIT
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "host/hypervisor.h"

struct vpmu_ring;

namespace vpmuctl {

// An event, and where it counts.
struct EventSelection {
  Event event = 0;
  std::string name;  // As perf would print it, such as "cycles:u".
  bool hypervisor = true;
  bool kernel = true;
  bool user = true;
};

struct SamplingOptions {
  EventSelection event;
  uint64_t period = 0;     // Exactly one of these two
  uint64_t frequency = 0;  // is not 0.
  bool call_chains = false;
  std::optional<RunningDomain> domain{};  // Only while it runs.
};

struct SamplerOwner {
  uint32_t pid = 0;
  std::string name;
};

using SamplerToken = uint64_t;

struct SamplerStatus {
  bool owned = false;
  SamplerToken token = 0;
  SamplerOwner owner;
  uint64_t taken = 0;
  uint64_t lost = 0;
  uint64_t spurious = 0;
  uint64_t now = 0;       // On the samples' clock,
  uint64_t clock_hz = 0;  // which runs at this rate.
  uint32_t cpu_ids = 0;   // One more than the highest.
};

// One CPU's ring, as <vpmu/ring.h> describes it.
struct MappedRing {
  uint32_t cpu = 0;
  vpmu_ring* header = nullptr;
  std::span<const uint64_t> words;
  std::shared_ptr<void> mapping;
};

// What a domain has executed while counting was on.  The totals never fall.
struct UsageTotals {
  uint64_t running_ns = 0;
  uint64_t cycles = 0;
  uint64_t instructions = 0;
  // The parts of running_ns in which the guest left a counter for each.
  uint64_t cycles_ns = 0;
  uint64_t instructions_ns = 0;
};

struct UsageReading {
  uint32_t serial = 0;
  uint32_t id = 0;
  Uuid uuid{};
  uint64_t now_ns = 0;
  UsageTotals totals;
};

enum class BreakState { kNone, kArmed, kHit, kDisplaced };

struct BreakStatus {
  BreakState state = BreakState::kNone;
  uint64_t counted = 0;
};

// A hypervisor's host-wide measurements.  A call that fails throws Error and changes nothing.
class Profiler {
 public:
  virtual ~Profiler() = default;

  // Returns nothing if the sampler has an owner other than `dead_owner`.
  virtual std::optional<SamplerToken> start_sampler(const SamplingOptions& options,
                                                    const SamplerOwner& owner,
                                                    SamplerToken dead_owner) = 0;
  // With the owner's token, this renews its lease.
  virtual SamplerStatus sampler_status(SamplerToken token) = 0;
  // Each returns false if the token no longer owns the sampler.
  virtual bool stop_sampler(SamplerToken token) = 0;
  virtual bool release_sampler(SamplerToken token) = 0;
  virtual std::vector<MappedRing> map_rings() = 0;

  // Turns counting on for every domain, and keeps it on for `keep` at least.
  virtual std::vector<UsageReading> usage(std::chrono::seconds keep) = 0;

  virtual void set_break(const RunningDomain& domain, const EventSelection& event,
                         uint64_t after) = 0;
  virtual BreakStatus break_status(const RunningDomain& domain) = 0;
  // Returns the status before.  `unpause` gives up the pause that a hit holds.
  virtual BreakStatus clear_break(const RunningDomain& domain, bool unpause) = 0;

  // The name by which the hypervisor's own toolstack knows a running domain.
  virtual std::optional<std::string> toolstack_name(uint32_t id, const Uuid& uuid) = 0;
};

}  // namespace vpmuctl
