// SPDX-License-Identifier: MIT
// What the tests of every architecture need.
#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include "vpmu/vpmu.h"

namespace fake {

// What the library's assertions throw.
struct Misuse : std::logic_error {
  Misuse(const std::string& call, const char* problem) : logic_error(call + ": " + problem) {}
};

// The message of the assertion that `calls` trips, or "" if there is none.
template <class Calls>
std::string misuse_in(Calls calls) {
  try {
    (void)calls();
  } catch (const Misuse& misuse) {
    return misuse.what();
  }
  return "";
}

// What they are told of every CPU.
inline bool interrupts_masked = true;

constexpr vpmu_policy policy_of(unsigned counters, unsigned physical) {
  vpmu_policy policy{};
  policy.counters = static_cast<uint8_t>(counters);
  policy.physical = static_cast<uint8_t>(physical);
  return policy;
}

// Exactly as large as the library asks, so that ASan sees an overrun, and not zeroed.
template <class T>
class Storage {
 public:
  explicit Storage(size_t size) : bytes_(size, 0xa5) {}
  T* get() { return reinterpret_cast<T*>(bytes_.data()); }

 private:
  std::vector<uint8_t> bytes_;
};

using Snapshot = std::vector<uint8_t>;

inline Snapshot save(vpmu_vcpu* vcpu) {
  Snapshot snapshot(VPMU_MAX_SNAPSHOT_SIZE);
  const size_t size = vpmu_vcpu_save(vcpu, snapshot.data());
  return {snapshot.data(), snapshot.data() + size};
}

inline vpmu_status restore(vpmu_vcpu* vcpu, const Snapshot& snapshot) {
  return vpmu_vcpu_restore(vcpu, snapshot.data(), snapshot.size());
}

inline Snapshot from_hex(const std::string& text) {
  Snapshot bytes;
  for (size_t i = 0; i < text.size(); i += 2) {
    bytes.push_back(static_cast<uint8_t>(std::stoul(text.substr(i, 2), nullptr, 16)));
  }
  return bytes;
}

}  // namespace fake
