// SPDX-License-Identifier: MIT
// What the driver needs of one architecture: fake CPUs, the calls that only it has, and accesses
// and events that are likely to matter. Each test program links one.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "random.h"
#include "reference/pmu.h"

namespace property {

using reference::Access;
using reference::Event;
using reference::Level;

constexpr unsigned kCpus = 3;
constexpr uint64_t kClockHz = 1'000'000'000;

// A vCPU, as the library and as the reference have it.
struct Twins {
  unsigned kind = 0;  // Those of one kind have the same PMU.
  vpmu_vcpu* library = nullptr;
  std::unique_ptr<reference::Pmu> reference;
  bool loaded = false;  // A dormant one can be on a CPU without that.
  // Its counters may have taken turns since its reset, so the reference does not know their values.
  bool estimated = false;
};

// A call of the library about a vCPU that is on a CPU.
struct Call {
  enum Kind { kAccess, kLoad, kUnload, kInterrupt, kKinds };  // A timer is an interrupt.

  Kind kind;
  std::function<void()> on_library;
  // Returns whether it had the library's result. The last one that it is given is kept.
  std::function<bool(reference::Pmu&)> on_reference = [](reference::Pmu&) { return true; };
};

class Board {
 public:
  virtual ~Board() = default;

  // ---- The CPUs. All calls after enter() are about the one that was entered.

  virtual vpmu_cpu* enter(unsigned cpu) = 0;
  // Its PMU comes back with junk in it, and the library takes it over.
  virtual void power_on(unsigned cpu) = 0;

  // `guest` is null while one without a PMU runs, or none.
  virtual void happen(Event& event, reference::Pmu* guest) = 0;
  virtual bool interrupting() = 0;
  virtual uint64_t& timer() = 0;
  virtual uint64_t& now() = 0;

  // Whether the guest runs on for a while when its counter has overflowed.
  virtual bool interrupts_can_be_late() const { return true; }

  // The library calls until the next quiet() may be disturbed by events in the hypervisor.
  virtual void disturb(bool /*switching*/) {}
  virtual void quiet() {}
  // Hears of events inside the library, and returns whether the host may count them.
  std::function<bool(const Event&, uint64_t times)> on_disturbance;

  // Makes the call on both twins. Events of the guest's may reach its slots meanwhile.
  virtual void make(const Call& call, Twins& vcpu) = 0;

  // ---- The host's measurements

  // At least this many slots are left by a guest that holds `held` of its share.
  virtual unsigned slots_left(unsigned held) const = 0;
  virtual unsigned cycles() const = 0;
  virtual unsigned instructions() const = 0;
  // How much `event` adds to a count of `counted` in `modes`.
  virtual unsigned worth(const Event& event, unsigned counted, unsigned modes) const = 0;

  // ---- vCPUs

  virtual unsigned random_kind() = 0;
  virtual unsigned counters(unsigned kind) const = 0;
  virtual unsigned most_physical(unsigned kind) const = 0;
  virtual uint16_t random_filter_event() = 0;
  virtual void create(Twins& vcpu, const vpmu_policy& policy) = 0;

  // These take a vCPU that is about to run on the CPU.
  virtual bool dormant(Twins& /*vcpu*/) { return false; }
  virtual void present(Twins& /*vcpu*/) {}
  virtual void choose_mode(Twins& /*vcpu*/) {}

  virtual Event random_event(unsigned kind) = 0;
  virtual Access random_access(const Twins& vcpu) = 0;
  // Writes that take counters from their reset to counting cycles in the kernel.
  virtual std::vector<Access> count_cycles(const Twins& vcpu) = 0;

  // These return what the library does.
  virtual unsigned access(Twins& vcpu, Access& access) = 0;
  virtual unsigned take_interrupt(Twins& vcpu) = 0;
  virtual unsigned serve_interrupt(vpmu_cpu* cpu, vpmu_vcpu* vcpu) {
    return vpmu_cpu_interrupt(cpu, vcpu);
  }
};

std::unique_ptr<Board> make_board(Random& random);

}  // namespace property
