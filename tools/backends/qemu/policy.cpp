// SPDX-License-Identifier: MIT
#include "backends/qemu/policy.h"

namespace vpmuctl {

// The numbers are the library's VPMU_EVENT_*, whatever selector the guest's CPU has for each.
const EventCatalog& qemu_events() {
  static constexpr EventName kMeasured[] = {{1, "CYCLES"}, {2, "INSTRUCTIONS"}, {3, "TIME_BASE"}};
  static constexpr EventName kGeneric[] = {{1, "cycles"}, {1, "cpu-cycles"}, {2, "instructions"}};
  static constexpr std::string_view kOtherGeneric[] = {
      "cache-references",        "cache-misses",           "branches",
      "branch-instructions",     "branch-misses",          "bus-cycles",
      "stalled-cycles-frontend", "stalled-cycles-backend", "ref-cycles"};
  static constexpr EventCatalog kCatalog{kMeasured, kGeneric, {}, kOtherGeneric};
  return kCatalog;
}

Json qemu_policy_json(const Policy& policy) {
  Json object = {{"counters", policy.counters}};
  if (policy.physical) {
    object["physical"] = policy.physical;
  }
  if (policy.filter == Filter::kAllow && policy.events.empty()) {
    // The device takes an empty list for none.
    for (const EventName& entry : qemu_events().architectural) {
      object["deny"].push_back(entry.event);
    }
  } else if (policy.filtered()) {
    object[policy.filter_name()] = policy.events;
  }
  if (policy.max_irq_rate) {
    object["max-irq-rate"] = policy.max_irq_rate;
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
    object.erase(key);
  }
  return object;
}

}  // namespace vpmuctl
