// SPDX-License-Identifier: MIT
// What the operator does to a vCPU that is on no CPU.
#include <zlib.h>

#include "episode.h"
#include "journal.h"
#include "milestone.h"

namespace property {
namespace {

using reference::bit;

Milestone reassigned("a vCPU that is counting gets a new policy");
Milestone migrated("a snapshot goes into a fresh vCPU with an interrupt pending");
Milestone rolled_back("an earlier snapshot goes into a vCPU that is in use");
Milestone other_pmu("a snapshot of another PMU is refused");
Milestone damaged("a damaged snapshot is refused");
Milestone newer("a newer snapshot is refused");

void require_refusal(Vcpu& vcpu, const fake::Snapshot& snapshot, vpmu_status expected) {
  const fake::Snapshot before = fake::save(vcpu.library);
  const vpmu_status status = fake::restore(vcpu.library, snapshot);
  require(status == expected, "restoring gives status {}, and should give {}", status, expected);
  require(fake::save(vcpu.library) == before, "a snapshot that was refused changed the vCPU");
}

void write_checksum(fake::Snapshot& snapshot) {
  const size_t end = snapshot.size() - 4;
  const uint64_t checksum = crc32(0, snapshot.data(), end);
  for (size_t n = 0; n < 4; ++n) {
    snapshot[end + n] = static_cast<uint8_t>(checksum >> 8 * n);
  }
}

}  // namespace

// ---- Counters

void Episode::inspect(Vcpu& vcpu) {
  note("  vCPU {}", {vcpu.id});
  uint32_t mask = 0;
  std::array<uint64_t, VPMU_MAX_COUNTERS> values{};
  require(vpmu_vcpu_control(vcpu.library, VPMU_CONTROL_READ, &mask, values.data()) == VPMU_OK &&
              mask == vcpu.reference->present(),
          "the operator reads the counters {}", mask);
  for (unsigned n = 0; n < values.size() && !vcpu.estimated; ++n) {
    const uint64_t expected = bit(mask, n) ? vcpu.reference->counter(n) : 0;
    require(values[n] == expected, "counter {} is {}, and should be {}", n, values[n], expected);
  }
  vpmu_vcpu_stats stats;
  vpmu_vcpu_get_stats(vcpu.library, &stats);
  require(stats.stopped == vcpu.assignment().stopped, "the vCPU is reported as stopped: {}",
          stats.stopped);
  require(stats.peak_physical <= vcpu.policy->physical, "the vCPU held {} counters at once",
          stats.peak_physical);
}

void Episode::control(Vcpu& vcpu) {
  reference::Pmu& reference = *vcpu.reference;
  const unsigned actions =
      (random_.bits() & ~VPMU_CONTROL_READ & 0x1f) | (random_.one_in(2) ? VPMU_CONTROL_START : 0);
  uint32_t mask = random_.bits() & (random_.one_in(8) ? UINT32_MAX : reference.present());
  std::array<uint64_t, VPMU_MAX_COUNTERS> values{};
  for (unsigned n = 0; n < values.size(); ++n) {
    values[n] = bit(mask, n) ? random_.count() : 0;
  }
  note("  actions {} on counters {}", {actions, mask});
  const auto asks = [actions](unsigned action) { return (actions & action) != 0; };
  const bool valid = !asks(VPMU_CONTROL_WRITE) || (mask & ~reference.present()) == 0;
  const vpmu_status status = vpmu_vcpu_control(vcpu.library, actions, &mask, values.data());
  require(status == (valid ? VPMU_OK : VPMU_ERROR_NO_SUCH_COUNTER), "it gives status {}", status);
  for (unsigned n = 0; valid && n < values.size(); ++n) {
    if (asks(VPMU_CONTROL_WRITE) && bit(mask, n)) {
      reference.set_counter(n, values[n]);
    } else if (asks(VPMU_CONTROL_CLEAR) && bit(reference.present(), n)) {
      reference.set_counter(n, 0);
    }
  }
  if (bool& stopped = reference.assignment.stopped; valid) {
    stopped = (stopped || asks(VPMU_CONTROL_STOP)) && !asks(VPMU_CONTROL_START);
  }
  inspect(vcpu);
}

void Episode::reset(Vcpu& vcpu) {
  vpmu_vcpu_reset(vcpu.library);
  vcpu.reference->reset();
  vcpu.estimated = false;
  inspect(vcpu);
}

// ---- Policies

vpmu_policy Episode::random_policy(unsigned kind) {
  const unsigned most = board_->most_physical(kind);
  vpmu_policy policy = fake::policy_of(board_->counters(kind), most);
  if (most > 1 && random_.one_in(12)) {
    policy.physical = random_.between(1, most);
  }
  policy.max_irq_rate = random_.pick({0, 0, VPMU_MAX_IRQ_RATE, 20, 200, 5000});
  if (random_.one_in(4)) {
    policy.filter = random_.pick({VPMU_FILTER_DENY, VPMU_FILTER_ALLOW});
    policy.nr_events = random_.below(4);
    for (unsigned n = 0; n <= policy.nr_events; ++n) {  // One more, which must have no effect.
      policy.events[n] = board_->random_filter_event();
    }
  }
  return policy;
}

vpmu_status Episode::set_policy(Vcpu& vcpu, const vpmu_policy& policy) {
  auto kept = std::make_unique<vpmu_policy>(policy);
  const vpmu_status status = vpmu_vcpu_set_policy(vcpu.library, kept.get());
  if (status == VPMU_OK) {
    hypervisor_.adopt(vcpu, std::move(kept));
  }
  return status;
}

void Episode::reassign(Vcpu& vcpu) {
  const vpmu_policy policy = random_policy(vcpu.kind);
  const bool valid = !vcpu.assignment().direct || policy.physical == policy.counters;
  reassigned.reach(valid && vcpu.reference->busy() != 0);
  const vpmu_status status = set_policy(vcpu, policy);
  require(status == (valid ? VPMU_OK : VPMU_ERROR_DIRECT_SHARE), "it gives status {}", status);
  board_->choose_mode(vcpu);
  // Or it would spend the rest of the episode with few of its reads compared.
  if (vcpu.estimated && random_.one_in(2)) {
    reset(vcpu);
  }
}

void Episode::misassign(Vcpu& vcpu) {
  vpmu_policy policy = random_policy(vcpu.kind);
  const unsigned mistake = random_.below(5);
  policy.counters += mistake == 0 ? 1 : 0;
  policy.physical = mistake == 1 ? policy.counters + 1 : policy.physical;
  policy.max_irq_rate = mistake == 2 ? VPMU_MAX_IRQ_RATE + 1 : policy.max_irq_rate;
  policy.filter = mistake == 3 ? VPMU_FILTER_ALLOW + 1 : policy.filter;
  policy.nr_events = mistake == 4 ? VPMU_MAX_FILTER_EVENTS + 1 : policy.nr_events;
  require(set_policy(vcpu, policy) != VPMU_OK, "a policy with mistake {} was accepted", mistake);
}

// ---- Snapshots

Episode::Saved Episode::save(Vcpu& vcpu) {
  return {fake::save(vcpu.library), vcpu.kind, vcpu.reference->clone(), vcpu.estimated};
}

void Episode::restore(Vcpu& vcpu, const Saved& saved) {
  note("  vCPU {} is restored", {vcpu.id});
  const vpmu_status status = fake::restore(vcpu.library, saved.bytes);
  require(status == VPMU_OK, "restoring gives status {}", status);
  reference::Assignment assignment = vcpu.assignment();
  assignment.stopped = saved.reference->assignment.stopped;
  vcpu.reference = saved.reference->clone();
  vcpu.assignment() = assignment;
  vcpu.estimated = saved.estimated;
}

void Episode::migrate(Vcpu& vcpu) {
  const Saved saved = save(vcpu);
  hypervisor_.create(vcpu, random_.one_in(2) ? *vcpu.policy : random_policy(vcpu.kind));
  board_->choose_mode(vcpu);
  restore(vcpu, saved);
  migrated.reach(!vcpu.estimated && vcpu.reference->interrupting());
  inspect(vcpu);
}

// It gets the snapshot that was last put on the shelf, and leaves its own there.
void Episode::swap_snapshots(Vcpu& vcpu) {
  Saved own = save(vcpu);
  if (shelf_ && shelf_->kind == vcpu.kind) {
    restore(vcpu, *shelf_);
    rolled_back.reach();
  } else if (shelf_) {
    require_refusal(vcpu, shelf_->bytes, VPMU_ERROR_SNAPSHOT_OTHER_PMU);
    other_pmu.reach();
  }
  shelf_ = std::move(own);
  inspect(vcpu);
}

// The shelf's, if there is one, so that a part that was restored would show.
void Episode::restore_damaged(Vcpu& vcpu) {
  fake::Snapshot snapshot = shelf_ ? shelf_->bytes : fake::save(vcpu.library);
  const unsigned place = random_.below(snapshot.size());
  const unsigned damage = random_.below(4);
  note("  damage {} at {}", {damage, place});
  if (damage == 0) {
    snapshot[place] ^= random_.between(1, 255);
  } else if (damage == 1) {
    snapshot = {snapshot.begin(), snapshot.begin() + place};
  } else if (damage == 2) {
    snapshot.resize(snapshot.size() + 1 + place);
    write_checksum(snapshot);
  } else {
    snapshot[4] += random_.between(1, 200);
    write_checksum(snapshot);
  }
  require_refusal(vcpu, snapshot,
                  damage == 3 ? VPMU_ERROR_SNAPSHOT_NEWER : VPMU_ERROR_SNAPSHOT_DAMAGED);
  (damage == 3 ? newer : damaged).reach();
  inspect(vcpu);
}

}  // namespace property
