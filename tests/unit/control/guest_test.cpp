// SPDX-License-Identifier: MIT
#include <algorithm>
#include <numeric>

#include "sequences.h"
#include "vpmu/control.h"

namespace control {
namespace {

using Events = std::vector<uint16_t>;

Events listed(const vpmu_policy& policy) {
  return {policy.events, policy.events + policy.nr_events};
}

Events listed(const vpmu_filter& filter) {
  Events events;
  for (unsigned word = 0; word < VPMU_EVENT_WORDS; ++word) {
    for (uint32_t rest = filter.listed.words[word]; rest != 0; rest &= rest - 1) {
      events.push_back(word * 32 + __builtin_ctz(rest));
    }
  }
  return events;
}

vpmu_grant granting(const vpmu_policy& policy) {
  vpmu_grant grant;
  std::memset(&grant, 0xff, sizeof grant);
  EXPECT_EQ(vpmu_grant_from_policy(&grant, &policy, VPMU_EVENTS_ALL), VPMU_OK);
  return grant;
}

TEST(Grant, TakesItsFilterFromAPolicy) {
  const vpmu_grant grant = granting({4, 2, VPMU_FILTER_ALLOW, 3, 500, {0xffff, 0, 33, 7}});
  EXPECT_EQ(listed(grant.filter), (Events{0, 33, 0xffff}));
  EXPECT_EQ(listed(grant.policy), (Events{0xffff, 0, 33}));
  EXPECT_EQ(grant.filter.kind, VPMU_FILTER_ALLOW);
  EXPECT_EQ(grant.filter.set, VPMU_EVENTS_ALL);
  EXPECT_FALSE(grant.direct);
}

TEST(Grant, RefusesWhatIsNoFilter) {
  vpmu_grant grant;
  const auto from_policy = [&](uint8_t kind, uint8_t events, uint32_t set) {
    const vpmu_policy policy{1, 1, kind, events, 0, {}};
    return vpmu_grant_from_policy(&grant, &policy, set);
  };
  EXPECT_EQ(from_policy(1, 64, 2), VPMU_OK);
  EXPECT_EQ(from_policy(2, 64, 2), VPMU_ERROR_BAD_FILTER);
  EXPECT_EQ(from_policy(1, 65, 2), VPMU_ERROR_BAD_FILTER);
  EXPECT_EQ(from_policy(1, 64, 3), VPMU_ERROR_BAD_FILTER);

  const auto from_filter = [&](uint8_t own_kind, uint8_t own_events, uint32_t kind, uint32_t set) {
    const vpmu_policy policy{1, 1, own_kind, own_events, 0, {}};
    const vpmu_filter filter{kind, set, {}};
    return vpmu_grant_from_filter(&grant, &policy, &filter);
  };
  EXPECT_EQ(from_filter(0, 0, 1, 2), VPMU_OK);
  EXPECT_EQ(from_filter(1, 0, 1, 2), VPMU_ERROR_BAD_FILTER);
  EXPECT_EQ(from_filter(0, 1, 1, 2), VPMU_ERROR_BAD_FILTER);
  EXPECT_EQ(from_filter(0, 0, 2, 2), VPMU_ERROR_BAD_FILTER);
  EXPECT_EQ(from_filter(0, 0, 1, 3), VPMU_ERROR_BAD_FILTER);
}

TEST(Grant, ItsPolicyNeverShowsMoreOpenThanItsFilter) {
  constexpr uint32_t kDeny = VPMU_FILTER_DENY;
  constexpr uint32_t kAllow = VPMU_FILTER_ALLOW;
  const struct {
    uint32_t kind, set, events, shown_kind, shown_events;
  } cases[] = {
      {kDeny, VPMU_EVENTS_CORE, 64, kDeny, 64},   {kDeny, VPMU_EVENTS_ALL, 0, kDeny, 0},
      {kDeny, VPMU_EVENTS_CORE, 65, kAllow, 0},   {kDeny, VPMU_EVENTS_BASIC, 1, kAllow, 0},
      {kAllow, VPMU_EVENTS_CORE, 65, kAllow, 64}, {kAllow, VPMU_EVENTS_BASIC, 1, kAllow, 1}};
  for (const auto& it : cases) {
    Events events(it.events);
    std::iota(events.rbegin(), events.rend(), 0);
    vpmu_filter filter{it.kind, it.set, {}};
    for (uint16_t& event : events) {
      event = 0xffff - event;
      filter.listed.words[event / 32] |= 1U << event % 32;
    }
    const vpmu_policy policy{4, 2, 0, 0, 0, {}};
    vpmu_grant grant;
    ASSERT_EQ(vpmu_grant_from_filter(&grant, &policy, &filter), VPMU_OK);
    EXPECT_EQ(listed(grant.filter), events);
    events.resize(it.shown_events);
    EXPECT_EQ(listed(grant.policy), events);
    EXPECT_EQ(grant.policy.filter, it.shown_kind);
  }
}

// A guest that sees four counters. Each policy denies one event, which is also its rate.
struct GuestWorld {
  vpmu_guest guest{};
  // The reference.
  bool has_model = false;
  vpmu_guest_state state = VPMU_GUEST_UNASSIGNED;
  vpmu_policy granted{};
  unsigned share = 4;

  static vpmu_policy policy_of(uint8_t counters, uint8_t physical) {
    const uint16_t event = counters * 8 + physical;
    return {counters, physical, VPMU_FILTER_DENY, 1, event, {event}};
  }

  void assign(const vpmu_policy& policy, vpmu_status status, unsigned new_share) {
    const vpmu_grant grant = granting(policy);
    EXPECT_EQ(vpmu_guest_check(&guest, &grant), status);
    EXPECT_EQ(vpmu_guest_assign(&guest, &grant), status);
    if (status == VPMU_OK) {
      state = VPMU_GUEST_ACTIVE;
      granted = policy;
      share = new_share;
    }
  }

  Operation assigning(uint8_t counters, uint8_t physical, vpmu_status status,
                      unsigned new_share = 0) {
    return {"assign " + std::to_string(counters) + " on " + std::to_string(physical),
            [=, this] { assign(policy_of(counters, physical), status, new_share); }};
  }

  Operation releasing() {
    return {"release", [this] {
              vpmu_guest_release(&guest);
              state = granted.counters != 0 ? VPMU_GUEST_RELEASED : VPMU_GUEST_UNASSIGNED;
            }};
  }

  void check() const {
    const bool active = state == VPMU_GUEST_ACTIVE;
    const auto& [policy, filter, direct] = guest.in_force;
    EXPECT_EQ(guest.state, state);
    EXPECT_EQ(std::memcmp(&guest.granted, &granted, sizeof granted), 0);
    EXPECT_EQ(policy.counters, 4);
    EXPECT_EQ(policy.physical, share);
    EXPECT_EQ(policy.max_irq_rate, granted.max_irq_rate);
    EXPECT_EQ(policy.filter, active ? VPMU_FILTER_DENY : VPMU_FILTER_ALLOW);
    EXPECT_EQ(filter.kind, policy.filter);
    EXPECT_EQ(listed(policy), active ? listed(granted) : Events{});
    EXPECT_EQ(listed(filter), listed(policy));
    EXPECT_EQ(direct, !has_model);
  }
};

TEST(Guest, KeepsItsCountersAndItsModeThroughEverySequenceOfFive) {
  GuestWorld w{.state = VPMU_GUEST_ACTIVE, .granted = GuestWorld::policy_of(4, 4)};
  vpmu_grant first = granting(w.granted);
  first.direct = true;
  vpmu_guest_init(&w.guest, &first);
  try_every_sequence(
      w,
      {w.releasing(), w.assigning(4, 4, VPMU_OK, 4), w.assigning(4, 1, VPMU_OK, 1),
       w.assigning(3, 3, VPMU_ERROR_COUNT_IS_FIXED), w.assigning(5, 4, VPMU_ERROR_COUNT_IS_FIXED)},
      5);
}

TEST(Guest, SeesAllOfItsModelsCountersThroughEverySequenceOfFive) {
  GuestWorld w{.has_model = true};
  vpmu_guest_init_model(&w.guest, 4);
  try_every_sequence(
      w,
      {w.releasing(), w.assigning(4, 0, VPMU_OK, 4), w.assigning(1, 0, VPMU_OK, 1),
       w.assigning(3, 2, VPMU_OK, 2), w.assigning(3, 3, VPMU_OK, 3),
       w.assigning(2, 3, VPMU_ERROR_BAD_SHARE), w.assigning(0, 0, VPMU_ERROR_TOO_MANY_COUNTERS),
       w.assigning(5, 1, VPMU_ERROR_TOO_MANY_COUNTERS)},
      5);
}

TEST(Guest, ACountIsAnEstimateOnceItsCounterHasWaited) {
  vpmu_counter_stats stats{};
  stats.active_ticks = stats.measured_ticks = 100;
  EXPECT_FALSE(vpmu_counter_is_estimated(&stats));
  ++stats.active_ticks;
  EXPECT_TRUE(vpmu_counter_is_estimated(&stats));
}

}  // namespace
}  // namespace control
