// SPDX-License-Identifier: MIT
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "domain/inventory.h"
#include "host/profiler.h"
#include "host/sample.h"

namespace vpmuctl {

struct DomainUsage {
  DomainIdentity domain;
  UsageTotals totals;
  std::optional<uint64_t> own_clock_ns{};  // As in UsageReading; after since(), its advance.
};

struct Usage {
  uint64_t time_ns = 0;              // Since the host booted; after since(), the interval's length.
  std::vector<DomainUsage> domains;  // In order of id.

  // The growth from an earlier reading.  A domain that has gone since is left out.
  Usage since(const Usage& earlier) const;
};

// Instructions per cycle, if both were measured.
std::optional<double> ipc(const UsageTotals& totals);

// Reads every domain's totals.  It needs no assignment, and any number may run at once.
class UsageReader {
 public:
  explicit UsageReader(const Inventory& inventory) : inventory_(inventory) {}

  // Counting starts with the first call, and goes on for `keep` (an hour at most) after each.
  Usage read(std::chrono::seconds keep);

 private:
  const Inventory& inventory_;
  std::map<uint32_t, DomainIdentity> known_;  // By serial number, as of the last reading.
};

}  // namespace vpmuctl
