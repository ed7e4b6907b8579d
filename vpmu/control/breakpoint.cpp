// SPDX-License-Identifier: MIT
// The operator's side of a breakpoint: setting it, reading it, and its lease. A watch counts it.
#include "control/work.hpp"
#include "core/bits.hpp"
#include "vpmu/control.h"

using namespace vpmu;

namespace {

uint32_t number_of(const uint32_t* owner) { return owner != nullptr ? *owner : 0; }
bool is_valid(const uint32_t* owner) { return owner == nullptr || *owner != 0; }

uint64_t renew(vpmu_breakpoint& breakpoint, uint64_t now) {
  const uint32_t seconds = breakpoint.owner != 0 ? VPMU_BREAK_LEASE_SECONDS : VPMU_LEASE_SECONDS;
  breakpoint.expires = seconds_after(now, seconds);
  return breakpoint.expires;
}

vpmu_break_work remove(vpmu_breakpoint& breakpoint, bool unpause) {
  const vpmu_break_state was = breakpoint.status.state;
  breakpoint.status = {};
  breakpoint.owner = 0;
  ++breakpoint.serial;
  return {.status = VPMU_OK,
          .rewatch = was == VPMU_BREAK_ARMED,
          .unpause = was == VPMU_BREAK_HIT && unpause,
          .timer = 0};
}

}  // namespace

[[gnu::cold]] vpmu_status vpmu_break_check(const vpmu_breakpoint* breakpoint,
                                           const vpmu_break_condition* condition,
                                           const uint32_t* owner) {
  if (!is_valid(owner)) {
    return VPMU_ERROR_BAD_OWNER;
  }
  if (condition->after < 1 || condition->after > ones(63)) {
    return VPMU_ERROR_BAD_COUNT;
  }
  if (has(condition->modes, VPMU_MODE_HYPERVISOR)) {
    return VPMU_ERROR_BAD_MODES;
  }
  const bool busy = breakpoint->status.state == VPMU_BREAK_ARMED || breakpoint->owner != 0;
  return busy ? VPMU_ERROR_BUSY : VPMU_OK;
}

[[gnu::cold]] vpmu_break_work vpmu_break_set(vpmu_breakpoint* breakpoint,
                                             const vpmu_break_condition* condition,
                                             const uint32_t* owner, uint64_t now) {
  const vpmu_status status = vpmu_break_check(breakpoint, condition, owner);
  if (status != VPMU_OK) {
    return refusal<vpmu_break_work>(status);
  }
  breakpoint->status = {.state = VPMU_BREAK_ARMED, .condition = *condition, .counted = 0};
  breakpoint->owner = number_of(owner);
  ++breakpoint->serial;
  return {.status = VPMU_OK, .rewatch = true, .unpause = false, .timer = renew(*breakpoint, now)};
}

[[gnu::cold]] vpmu_break_work vpmu_break_read(vpmu_breakpoint* breakpoint, const uint32_t* owner,
                                              vpmu_break_action action, uint64_t now,
                                              vpmu_break_status* status) {
  if (!is_valid(owner)) {
    return refusal<vpmu_break_work>(VPMU_ERROR_BAD_OWNER);
  }
  const bool mine = number_of(owner) == breakpoint->owner;
  *status = mine || owner == nullptr ? breakpoint->status : vpmu_break_status{};
  if (!mine || status->state == VPMU_BREAK_NONE) {
    return {};
  }
  return action == VPMU_BREAK_RENEW ? wait_until<vpmu_break_work>(renew(*breakpoint, now))
                                    : remove(*breakpoint, action == VPMU_BREAK_CLEAR_AND_UNPAUSE);
}

[[gnu::cold]] vpmu_break_work vpmu_break_timer(vpmu_breakpoint* breakpoint, uint64_t now) {
  const vpmu_break_state state = breakpoint->status.state;
  if (state == VPMU_BREAK_NONE || (state == VPMU_BREAK_HIT && breakpoint->owner == 0)) {
    return {};
  }
  return now < breakpoint->expires ? wait_until<vpmu_break_work>(breakpoint->expires)
                                   : remove(*breakpoint, /*unpause=*/true);
}
