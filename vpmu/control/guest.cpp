// SPDX-License-Identifier: MIT
// Grants, and the one that is in force for a guest.
#include "core/bits.hpp"
#include "vpmu/control.h"

using namespace vpmu;

namespace {

// In place, since a temporary would not fit on the stack.
void empty(vpmu_filter& filter, uint32_t kind, uint32_t set) {
  filter.kind = kind;
  filter.set = set;
  __builtin_memset(&filter.listed, 0, sizeof filter.listed);
}

// A reader of the policy alone must never see more open than is.
void list_events(vpmu_policy& policy, const vpmu_filter& filter) {
  bool whole = filter.set != VPMU_EVENTS_BASIC;
  for (unsigned word = 0; word < VPMU_EVENT_WORDS; ++word) {
    for (const unsigned index : Each{filter.listed.words[word]}) {
      if (policy.nr_events < VPMU_MAX_FILTER_EVENTS) {
        policy.events[policy.nr_events++] = static_cast<uint16_t>(word * 32 + index);
      } else {
        whole = false;
      }
    }
  }
  policy.filter = static_cast<uint8_t>(filter.kind);
  if (!whole && filter.kind == VPMU_FILTER_DENY) {
    policy.filter = VPMU_FILTER_ALLOW;
    policy.nr_events = 0;
  }
}

void allow_nothing(vpmu_grant& grant) {
  grant.policy.filter = VPMU_FILTER_ALLOW;
  grant.policy.nr_events = 0;
  empty(grant.filter, VPMU_FILTER_ALLOW, VPMU_EVENTS_CORE);
}

uint8_t share_of_model(const vpmu_policy& granted) {
  return granted.physical != 0 ? granted.physical : granted.counters;
}

}  // namespace

[[gnu::cold]] vpmu_status vpmu_grant_from_policy(vpmu_grant* grant, const vpmu_policy* policy,
                                                 uint32_t set) {
  if (policy->filter > VPMU_FILTER_ALLOW || policy->nr_events > VPMU_MAX_FILTER_EVENTS ||
      set > VPMU_EVENTS_ALL) {
    return VPMU_ERROR_BAD_FILTER;
  }
  grant->policy = *policy;
  grant->direct = false;
  empty(grant->filter, policy->filter, set);
  for (unsigned i = 0; i < policy->nr_events; ++i) {
    grant->filter.listed.words[policy->events[i] / 32] |= bit(policy->events[i] % 32);
  }
  return VPMU_OK;
}

[[gnu::cold]] vpmu_status vpmu_grant_from_filter(vpmu_grant* grant, const vpmu_policy* policy,
                                                 const vpmu_filter* filter) {
  if (policy->filter != 0 || policy->nr_events != 0 || filter->kind > VPMU_FILTER_ALLOW ||
      filter->set > VPMU_EVENTS_ALL) {
    return VPMU_ERROR_BAD_FILTER;
  }
  grant->policy = *policy;
  grant->direct = false;
  grant->filter = *filter;
  list_events(grant->policy, *filter);
  return VPMU_OK;
}

[[gnu::cold]] void vpmu_guest_init(vpmu_guest* guest, const vpmu_grant* grant) {
  guest->state = VPMU_GUEST_ACTIVE;
  guest->has_model = false;
  guest->granted = grant->policy;
  guest->in_force = *grant;
}

[[gnu::cold]] void vpmu_guest_init_model(vpmu_guest* guest, uint8_t counters) {
  __builtin_memset(guest, 0, sizeof *guest);
  guest->has_model = true;
  guest->in_force.policy.counters = guest->in_force.policy.physical = counters;
  allow_nothing(guest->in_force);
}

[[gnu::cold]] vpmu_status vpmu_guest_check(const vpmu_guest* guest, const vpmu_grant* grant) {
  const unsigned shown = guest->in_force.policy.counters;
  const vpmu_policy& policy = grant->policy;
  if (!guest->has_model) {
    return policy.counters == shown ? VPMU_OK : VPMU_ERROR_COUNT_IS_FIXED;
  }
  if (policy.counters < 1 || policy.counters > shown) {
    return VPMU_ERROR_TOO_MANY_COUNTERS;
  }
  return policy.physical <= policy.counters ? VPMU_OK : VPMU_ERROR_BAD_SHARE;
}

[[gnu::cold]] vpmu_status vpmu_guest_assign(vpmu_guest* guest, const vpmu_grant* grant) {
  const vpmu_status status = vpmu_guest_check(guest, grant);
  if (status != VPMU_OK) {
    return status;
  }
  vpmu_policy& in_force = guest->in_force.policy;
  const uint8_t shown = in_force.counters;
  guest->state = VPMU_GUEST_ACTIVE;
  guest->granted = grant->policy;
  in_force = grant->policy;  // Not from `granted`: Clang makes a copy of a copy with memmove.
  guest->in_force.filter = grant->filter;
  if (guest->has_model) {
    in_force.counters = shown;
    in_force.physical = share_of_model(grant->policy);
  }
  return VPMU_OK;
}

[[gnu::cold]] void vpmu_guest_release(vpmu_guest* guest) {
  if (guest->state == VPMU_GUEST_ACTIVE) {
    guest->state = VPMU_GUEST_RELEASED;
    allow_nothing(guest->in_force);
  }
}

bool vpmu_counter_is_estimated(const vpmu_counter_stats* stats) {
  return stats->measured_ticks != stats->active_ticks;
}
