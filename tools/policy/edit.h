// SPDX-License-Identifier: MIT
#pragma once

#include <optional>

#include "policy/policy.h"

// How `assign` changes a policy.  The rule: it opens no event that it does not name, except with
// --replace or --events.
namespace vpmuctl {

// What the named sets hold on one host.
struct NamedSets {
  EventSet basic;
  EventSet core;
  // What every allow list leaves open: on Arm, CHAIN, which only widens another event's count.
  EventSet implied{};
  Event last = 0;

  NamedSet smallest_with(Event event) const;
  bool is_open(const Policy& policy, Event event) const;
};

// What the operator has named.  All else stays as it is.
struct Edit {
  std::optional<uint64_t> counters;
  std::optional<uint64_t> physical;
  std::optional<uint64_t> max_irq_rate;
  std::optional<bool> direct;
  std::optional<NamedSet> set;
  std::optional<EventSet> allow;
  EventSet deny;
  bool replace = false;  // Start from a first policy, whatever there is.

  bool operator==(const Edit&) const = default;
};

// What the first edit starts from: the `usual` set.  If the domain has an `other` assignment, live
// or for its next boot, what that one closes stays closed, and its rate applies.
Policy first_policy(NamedSet usual, const std::optional<Policy>& other, const NamedSets& sets);

Policy edited(Policy policy, const Edit& edit, const NamedSets& sets);

}  // namespace vpmuctl
