// SPDX-License-Identifier: MIT
#include "library/machine.h"

#include <zlib.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "support.h"

namespace fuzz {
namespace {

using fake::Snapshot;

// Of core/snapshot.hpp's layout.
constexpr size_t kSizeOffset = 6;
constexpr size_t kHeaderSize = 16;
constexpr size_t kChecksumSize = 4;

void put(Snapshot& snapshot, size_t offset, size_t size, uint64_t value) {
  for (size_t i = 0; i < size && offset + i < snapshot.size(); ++i) {
    snapshot[offset + i] = static_cast<uint8_t>(value >> (8 * i));
  }
}

// Gives it the size and the checksum that get it past the first checks.
Snapshot sealed(Snapshot snapshot) {
  put(snapshot, kSizeOffset, 2, snapshot.size());
  if (snapshot.size() >= kChecksumSize) {
    const size_t end = snapshot.size() - kChecksumSize;
    put(snapshot, end, kChecksumSize, crc32_z(0, snapshot.data(), end));
  }
  return snapshot;
}

Snapshot altered(Input& in, Snapshot snapshot) {
  for (unsigned changes = in.below(8); changes != 0; --changes) {
    const size_t word = in.below((snapshot.size() - kHeaderSize) / 8);
    put(snapshot, kHeaderSize + 8 * word, 8, in.number());
  }
  if (in.rarely()) {
    const size_t offset = in.below(kHeaderSize);
    put(snapshot, offset, 1, in.any<uint8_t>());
  }
  if (in.rarely()) {
    snapshot.resize(in.below(2 * snapshot.size()));
  }
  // A copy, since ASan sees only the end of a vector's capacity.
  return in.rarely() ? Snapshot(snapshot) : sealed(snapshot);
}

}  // namespace

vpmu_policy some_policy(Input& in, unsigned counters, unsigned most_physical,
                        std::initializer_list<uint16_t> events) {
  const unsigned most = std::min(counters, most_physical);
  vpmu_policy policy =
      fake::policy_of(counters, most == 0 || !in.flag() ? most : 1 + in.below(most));
  policy.max_irq_rate = in.one_of({0, 1, 1000, VPMU_MAX_IRQ_RATE});
  if (in.below(4) == 3) {
    policy.filter = in.one_of({VPMU_FILTER_DENY, VPMU_FILTER_ALLOW});
    policy.nr_events = in.below(4);
    std::generate_n(policy.events, policy.nr_events, [&] { return in.one_of(events); });
  }
  return policy;
}

bool Machine::allows(unsigned event) const {
  const bool listed = std::count(policy().events, policy().events + policy().nr_events, event) != 0;
  return listed == (policy().filter == VPMU_FILTER_ALLOW);
}

std::vector<uint8_t> Machine::vcpu_bytes() {
  const auto* first = reinterpret_cast<const uint8_t*>(vcpu());
  return {first, first + vpmu_vcpu_size(policy().counters)};
}

void Machine::try_access() {
  const auto before = vcpu_bytes();
  require(access() || vcpu_bytes() == before, "a refused access changes nothing");
}

void Machine::try_restore() {
  const Snapshot own = fake::save(vcpu());
  const Snapshot offered = altered(in, own);
  const auto before = vcpu_bytes();
  if (fake::restore(vcpu(), offered) != VPMU_OK) {
    require(offered != own, "a vCPU accepts its own snapshot");
    require(vcpu_bytes() == before, "a refused snapshot changes nothing");
    return;
  }
  require(offered.size() == own.size() && offered == sealed(offered) &&
              std::memcmp(offered.data(), own.data(), kHeaderSize) == 0,
          "a snapshot that is damaged, newer or another PMU's is refused");
  const Snapshot kept = fake::save(vcpu());
  require(offered != own || kept == own, "a vCPU's own snapshot restores it exactly");
  require(fake::restore(vcpu(), kept) == VPMU_OK && fake::save(vcpu()) == kept,
          "what was kept of a snapshot restores exactly");
}

void Machine::exercise() {
  while (in.goes_on()) {
    const unsigned step = in.below(16);
    if (step < 9) {
      try_access();
    } else if (step < 12) {
      run();
    } else if (step == 12) {
      end_interrupt();
    } else if (step == 13) {
      walk_stack();
    } else {
      unload(in.flag());
      require(checked_slots() == 0, "an unloaded vCPU holds no slot");
      if (step == 15) {
        try_restore();
      }
      load();
    }
    require(std::popcount(checked_slots()) <= policy().physical + 1, "a guest keeps to its share");
    require(told_line() == vpmu_vcpu_line(vcpu()), "the port is told each change of the line");
  }
}

}  // namespace fuzz
