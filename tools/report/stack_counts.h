// SPDX-License-Identifier: MIT
#pragma once

#include <limits>
#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "host/sample.h"
#include "report/weight.h"

namespace vpmuctl {

// What the samples that are counted together have in common.
struct RawStack {
  uint32_t serial = kIdleSerial;
  uint32_t address_space = 0;  // 0 unless there are user frames, which only it gives a meaning.
  bool timer = false;
  std::array<uint16_t, kModes.size()> depths{};
  std::vector<uint64_t> addresses;  // Each mode's in turn.  Empty for stacks beyond the limit.

  std::span<const uint64_t> frames_in(Mode mode) const;
  bool operator==(const RawStack&) const = default;

  struct Hash {
    size_t operator()(const RawStack& stack) const;
  };
};

// Adds samples up as they come, so that memory follows the number of distinct stacks.
class StackCounts : public SampleSink {
 public:
  using Stacks = std::unordered_map<RawStack, Weight, RawStack::Hash>;

  // Once there are `limit` stacks, a sample with a new one counts for its domain alone.
  explicit StackCounts(size_t limit = std::numeric_limits<size_t>::max()) : limit_(limit) {}

  void domain(const DomainIdentity& domain) override { domains_[domain.serial] = domain; }
  void sample(const Sample& sample) override;
  // The source's totals are complete, and these calls need not be.
  void lost(uint32_t /*cpu*/, uint64_t /*time_ns*/, uint64_t /*count*/) override {}

  // Forgets the other domains' samples.
  void keep_only(const std::set<uint32_t>& serials);

  // By serial number: each domain's name, and "#2" after it for the second with that name.
  std::map<uint32_t, std::string> labels() const;

  // The domains that a user means by a name, id, UUID or label.
  std::set<uint32_t> called(const std::string& text) const;

  const std::map<uint32_t, DomainIdentity>& domains() const { return domains_; }
  const Stacks& stacks() const { return stacks_; }

 private:
  size_t limit_;
  std::map<uint32_t, DomainIdentity> domains_;  // By serial number.
  Stacks stacks_;
  RawStack key_;  // Reused, so that a known stack costs no allocation.
};

}  // namespace vpmuctl
