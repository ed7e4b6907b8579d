// SPDX-License-Identifier: MIT
// As dom0: how many counters Xen lets it assign, over one physical counter.
#include "check.h"
#include "xen_control.h"

namespace guest::assignable_checks {
namespace {

constexpr long kOutOfRange = -34;

void most_counters() {
  static xen_vpmu_op op{.version = XEN_VPMU_VERSION, .cmd = XEN_VPMU_get_info, .u = {}};
  expect(xen_control(op), 0);
  const bool ignores = (op.u.info.features & XEN_VPMU_FEATURE_IGNORES_ABSENT) != 0;
  const bool left_out = (op.u.info.left_out & XEN_VPMU_OPTION_EXTRA_COUNTERS) != 0;
  const unsigned most = ignores || left_out ? op.u.info.counters : XEN_VPMU_MAX_COUNTERS;
  report("most_counters", most);

  op.cmd = XEN_VPMU_set_assignment;
  op.u.assignment = {};
  op.u.assignment.uuid[0] = 1;
  op.u.assignment.policy.physical = 1;
  for (unsigned counters = 1; counters <= XEN_VPMU_MAX_COUNTERS; ++counters) {
    set_case(counters);
    op.u.assignment.policy.counters = counters;
    expect(xen_control(op), counters <= most ? 0 : kOutOfRange);
  }
}

constexpr Check kChecks[] = {{"most_counters", most_counters}};

const Group kAssignable{"assignable", kChecks, Start::kAnyMachine};

}  // namespace
}  // namespace guest::assignable_checks
