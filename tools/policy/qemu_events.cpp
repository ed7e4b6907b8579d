// SPDX-License-Identifier: MIT
#include "policy/events.h"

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

}  // namespace vpmuctl
