// SPDX-License-Identifier: MIT
// What a guest should see: a PMU of its own that counts one event at a time. It knows nothing of
// slots, CPUs or switches. Of the library, this folder uses only the public header's constants.
#pragma once

#include <array>
#include <cstdint>
#include <memory>

#include "vpmu/vpmu.h"

namespace property::reference {

constexpr bool bit(uint64_t value, unsigned place) { return (value >> place & 1) != 0; }

constexpr unsigned field(uint64_t value, unsigned lowest, unsigned width) {
  return static_cast<unsigned>(value >> lowest & ((uint64_t{1} << width) - 1));
}

// On Arm the last two are the host's. On PowerPC and SPARC the hypervisor is the guest's own.
enum class Level : uint8_t { kUser, kKernel, kHypervisor, kFirmware };

// On Arm, one event of the given number. Elsewhere, one instruction.
struct Event {
  Level level = Level::kKernel;
  unsigned number = 0;
  bool marked = false;
  unsigned cycles = 0;
  uint64_t time_base = 0;  // It has just stepped to this.
};

// An instruction that names a register, or a call of the hypervisor.
struct Access {
  unsigned form = 0;  // Which instruction, where the architecture has several.
  unsigned number = 0;
  bool write = false;
  bool user = false;
  std::array<uint64_t, 6> operands{};  // In and out. Only a call has more than one.
};

struct Outcome {
  unsigned refusal = 0;
  bool shows_counts = false;  // What was read is, or follows from, the counters' values.
};

// What the host has decided. A reset leaves it, and only `stopped` is in a snapshot.
struct Assignment {
  vpmu_policy policy{};
  bool stopped = false;
  bool direct = false;

  bool lists(unsigned event) const {
    for (unsigned n = 0; n < policy.nr_events; ++n) {
      if (policy.events[n] == event) {
        return true;
      }
    }
    return false;
  }

  bool allows(unsigned event) const { return lists(event) == (policy.filter == VPMU_FILTER_ALLOW); }
};

class Pmu {
 public:
  virtual ~Pmu() = default;
  virtual std::unique_ptr<Pmu> clone() const = 0;

  virtual void reset() = 0;
  virtual Outcome access(Access& access) = 0;
  virtual void count(const Event& event) = 0;

  virtual bool interrupting() const = 0;
  virtual void take_interrupt() {}

  // The operator's view. What a write leads to happens when the guest resumes.
  virtual uint32_t present() const = 0;
  virtual uint64_t counter(unsigned n) const = 0;
  virtual void set_counter(unsigned n, uint64_t value) = 0;
  virtual void resume() {}

  // At most this many counters need one of the policy's physical ones.
  virtual unsigned busy() const = 0;

  Assignment assignment;
  uint64_t pc = 0;  // Of the guest's next instruction,
  Event latest;     // and the state that it is in.
};

}  // namespace property::reference
