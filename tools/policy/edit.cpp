// SPDX-License-Identifier: MIT
#include "policy/edit.h"

#include <algorithm>

#include "base/error.h"

namespace vpmuctl {
namespace {

void require_within(const EventSet& events, NamedSet set, const NamedSets& sets) {
  for (const Event event : events) {
    if (sets.smallest_with(event) > set) {
      throw Error(Status::kUsage,
                  "--allow names {}, which is not in the set {}; leave out --events",
                  format_event_number(event), set_name(set));
    }
  }
}

// Opens exactly these.  If an allow list would imply more, a deny list of all the others does it.
void open_only(Policy& policy, const EventSet& listed, const EventSet& implied,
               const NamedSets& sets) {
  if (implied == sets.implied) {
    policy.filter = Filter::kAllow;
    policy.set = NamedSet::kCore;
    policy.events = listed;
    return;
  }
  EventSet others;
  for (unsigned event = 0; event <= sets.last; ++event) {
    if (!listed.contains(event) && !implied.contains(event)) {
      others.insert(others.end(), event);
    }
  }
  policy.filter = Filter::kDeny;
  policy.set = NamedSet::kAll;
  policy.events = others;
}

void edit_filter(Policy& policy, const Edit& edit, const NamedSets& sets) {
  if (edit.set) {
    if (policy.filter == Filter::kAllow) {
      policy.filter = Filter::kDeny;
      policy.events.clear();
    }
    // Where the sets are all alike, there is nothing to store.
    policy.set = sets.basic == sets.core ? NamedSet::kCore : *edit.set;
  }
  if (!edit.allow && policy.filter == Filter::kDeny) {
    policy.events.insert(edit.deny.begin(), edit.deny.end());
    return;
  }
  EventSet listed = edit.allow.value_or(policy.events);
  if (edit.set) {
    require_within(listed, *edit.set, sets);
  }
  std::erase_if(listed, [&](Event event) { return edit.deny.contains(event); });
  EventSet implied = sets.implied;
  std::erase_if(implied, [&](Event event) {
    return !listed.contains(event) && (edit.deny.contains(event) || !sets.is_open(policy, event));
  });
  open_only(policy, listed, implied, sets);
}

}  // namespace

NamedSet NamedSets::smallest_with(Event event) const {
  return basic.contains(event)  ? NamedSet::kBasic
         : core.contains(event) ? NamedSet::kCore
                                : NamedSet::kAll;
}

bool NamedSets::is_open(const Policy& policy, Event event) const {
  if (policy.filter == Filter::kAllow) {
    return policy.events.contains(event) || implied.contains(event);
  }
  return !policy.events.contains(event) && smallest_with(event) <= policy.set;
}

Policy first_policy(NamedSet usual, const std::optional<Policy>& other, const NamedSets& sets) {
  Policy policy;
  policy.set = usual;
  if (!other) {
    return policy;
  }
  policy.max_irq_rate = other->max_irq_rate;
  policy.filter = other->filter;
  policy.events = other->events;
  policy.set = std::min(usual, other->set);
  if (policy.filter == Filter::kAllow) {
    std::erase_if(policy.events, [&](Event event) { return sets.smallest_with(event) > usual; });
  }
  return policy;
}

Policy edited(Policy policy, const Edit& edit, const NamedSets& sets) {
  // A share that made nothing rotate must not start to, nor outgrow the count.
  const bool rotated = policy.rotates();
  policy.counters = edit.counters.value_or(policy.counters);
  if (edit.physical) {
    policy.physical = edit.physical;
  } else if (!rotated || !policy.rotates()) {
    policy.physical.reset();
  }
  policy.direct = edit.direct.value_or(policy.direct);
  if (edit.max_irq_rate) {
    policy.max_irq_rate = edit.max_irq_rate;
  }
  edit_filter(policy, edit, sets);
  return policy;
}

}  // namespace vpmuctl
