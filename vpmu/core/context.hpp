// SPDX-License-Identifier: MIT
// What the assertions remember of each CPU and vCPU. core/call.hpp checks calls against it.
#pragma once

#include <stddef.h>

#include "core/assertions.hpp"
#include "core/bits.hpp"

namespace vpmu {

// A structure of the port's that the library points to. A checksum shows when it has changed, as
// one on the stack or in freed memory soon does.
class Borrowed {
 public:
  Borrowed() = default;
  template <class Structure>
  explicit Borrowed(const Structure& structure)
      : bytes_(reinterpret_cast<const char*>(&structure)),
        size_(sizeof(structure) < kMaxSize ? sizeof(structure) : kMaxSize) {
    static_assert(sizeof(structure) % sizeof(uint32_t) == 0);
    accept_change();
  }

  bool unchanged() const { return checksum() == checksum_; }
  void accept_change() { checksum_ = checksum(); }

 private:
  // All of a vpmu_events would be too slow for a world switch.
  static constexpr size_t kMaxSize = 256;

  uint32_t checksum() const {
    uint32_t sum = 0;
    for (size_t offset = 0; offset < size_; offset += sizeof(sum)) {
      uint32_t word;
      __builtin_memcpy(&word, __builtin_assume_aligned(bytes_ + offset, 4), sizeof(word));
      sum = sum * 0x01000193 + word;
    }
    return sum;
  }

  const char* bytes_ = nullptr;
  uint32_t size_ = 0;
  uint32_t checksum_ = 0;
};

// Whether an object is where it was built, and whether a call on it is in progress.
//
// The flag is no lock: of two calls that begin at the same instant, both may find it clear.
class Occupancy {
 public:
  bool at_home() const { return home_ == this; }
  bool in_call() const { return in_call_; }
  void set_in_call(bool in_call) { in_call_ = in_call; }

 private:
  const Occupancy* home_ = this;
  volatile bool in_call_ = false;
};

struct CpuContext : Occupancy {
  uint64_t id = cpu_id();
  Borrowed platform;                // The vpmu_arm_host or vpmu_bank.
  const Occupancy* vcpu = nullptr;  // The one that is loaded.
  bool stopped = false;

  // Slots that nobody has held since an unload, and the sum of their values then.
  Mask idle_slots = 0;
  uint64_t idle_sum = 0;
  unsigned unloads = 0;
};

template <class Cpu>
struct VcpuContext : Occupancy {
  Cpu* cpu = nullptr;  // While it is loaded, in any mode.
  Borrowed platform;
  Borrowed policy;
  Borrowed events;
};

}  // namespace vpmu
