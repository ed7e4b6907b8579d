// SPDX-License-Identifier: MIT
#include "policy/qemu_policy.h"

namespace vpmuctl {

Json qemu_policy_json(const Policy& policy) {
  Json object = Json::object({{"counters", policy.counters}});
  if (policy.physical) {
    object = object.with(Json::object({{"physical", policy.physical}}));
  }
  if (policy.filter == Filter::kAllow && policy.events.empty()) {
    // The device takes an empty list for none.
    Json::Array every;
    for (const EventName& entry : qemu_events().architectural) {
      every.emplace_back(entry.event);
    }
    object = object.with(Json::object({{"deny", every}}));
  } else if (policy.filtered()) {
    const Json::Array events(policy.events.begin(), policy.events.end());
    object = object.with(Json::object({{policy.filter_name(), events}}));
  }
  if (policy.max_irq_rate) {
    object = object.with(Json::object({{"max-irq-rate", policy.max_irq_rate}}));
  }
  return object;
}

Policy read_qemu_policy(const JsonField& object) {
  Policy policy;
  policy.counters = object["counters"].number<uint8_t>();
  if (const JsonField physical = object["physical"]; physical.exists()) {
    policy.physical = physical.number<uint8_t>();
  }
  if (const JsonField rate = object["max-irq-rate"]; rate.exists()) {
    policy.max_irq_rate = rate.number<uint32_t>();
  }
  policy.filter = object["allow"].exists() ? Filter::kAllow : Filter::kDeny;
  if (policy.filter == Filter::kAllow && object["deny"].exists()) {
    throw object["deny"].is_not("possible beside \"allow\"");
  }
  if (const JsonField events = object[policy.filter_name()]; events.exists()) {
    for (const JsonField& event : events.items()) {
      policy.events.insert(event.number<Event>());
    }
  }
  return policy;
}

Json without_qemu_policy(Json object) {
  for (const char* key : {"counters", "physical", "allow", "deny", "max-irq-rate"}) {
    object = object.without(key);
  }
  return object;
}

}  // namespace vpmuctl
