// SPDX-License-Identifier: MIT
#include "arm_skid.h"

#include <bit>
#include <cstring>
#include <optional>
#include <utility>

#include "../unit/fake_pmu.h"
#include "../unit/registers.h"
#include "journal.h"
#include "milestone.h"

namespace property {
namespace {

using reference::Arm;

Milestone overflow_in[Call::kKinds] = {
    Milestone("a guest's counter overflows inside an access"),
    Milestone("a guest's counter overflows inside a load"),
    Milestone("a guest's counter overflows inside an unload"),
    Milestone("a guest's counter overflows inside an interrupt")};
Milestone direct_overflow("a direct guest's counter overflows inside the library");
Milestone cycles_overflow("a guest's cycle counter overflows inside the library");
Milestone only_after("events inside an access count as if they came after it");

struct Counts {
  uint64_t flags = 0;
  std::array<uint64_t, VPMU_MAX_COUNTERS> values{};

  bool operator==(const Counts&) const = default;
};

Counts counts_of(const Arm& pmu) {
  Counts counts{pmu.overflowed()};
  for (unsigned n = 0; n < counts.values.size(); ++n) {
    counts.values[n] = pmu.counter(n);
  }
  return counts;
}

// The slots that a guest's cycle counter may be on.
uint32_t cycle_slots(const fake::Pmu& pmu) {
  return (pmu.part().foreign & fake::kCycleBit) != 0 ? ~fake::kCycleBit : fake::kCycleBit;
}

// Puts an object's bytes back when it goes out of scope.
class Undo {
 public:
  Undo(void* object, size_t size)
      : object_(object), bytes_(static_cast<char*>(object), static_cast<char*>(object) + size) {}
  ~Undo() { std::memcpy(object_, bytes_.data(), bytes_.size()); }

 private:
  void* object_;
  std::vector<char> bytes_;
};

// It leaves no trace, so an overflow that waits is still there for the next operation to find.
Counts counts_of(Twins& vcpu, vpmu_cpu* cpu) {
  const Undo undo_vcpu(vcpu.library, vpmu_vcpu_size(vcpu.kind));
  const Undo undo_cpu(cpu, vpmu_cpu_size());
  fake::Pmu scratch = *fake::Pmu::current;
  scratch.before_access = [] {};
  fake::Pmu* const real = std::exchange(fake::Pmu::current, &scratch);

  Counts counts;
  unsigned results = vcpu.loaded ? 0 : vpmu_vcpu_load(vcpu.library, cpu);
  results |= vpmu_arm_cp15_32(vcpu.library, fake::kPmovsclr.cp15(true), false, &counts.flags);
  results |= vpmu_vcpu_unload(vcpu.library, false);
  uint32_t mask = 0;
  require((results & VPMU_ARM_NOT_DONE) == 0 &&
              vpmu_vcpu_control(vcpu.library, VPMU_CONTROL_READ, &mask, counts.values.data()) ==
                  VPMU_OK,
          "the counts can't be read");
  fake::Pmu::current = real;
  return counts;
}

}  // namespace

// Most often as many as overflow the slot.
void Skid::step() {
  if (times_ != 0 || !random_.one_in(2)) {
    return;
  }
  fake::Pmu& pmu = *fake::Pmu::current;
  event_ = guest_.event();
  event_.level = random_.pick({Level::kUser, Level::kKernel});
  uint32_t slots = pmu.listening(
      event_.level == Level::kUser ? fake::Level::kUser : fake::Level::kKernel, event_.number);
  if (guest_.may_divide() && event_.number == fake::kCycles) {  // The divider would hide them.
    slots &= ~cycle_slots(pmu);
  }
  if (slots == 0) {
    return;
  }
  const unsigned first = random_.below(32);
  slot_ = (first + std::countr_zero(std::rotr(slots, static_cast<int>(first)))) % 32;
  overflows_ = pmu.headroom(slot_) < 50 && !random_.one_in(4);
  times_ = overflows_ ? pmu.headroom(slot_) + 1 : 1;
  const bool late_flags = random_.one_in(2);
  note("  {} of event {} at level {} land on slot {}; late flags {}",
       {times_, event_.number, static_cast<uint64_t>(event_.level), slot_, late_flags});
  pmu.land(1U << slot_, times_, late_flags);
  maybe_hosts_ = board_.on_disturbance(event_, times_);
}

bool Skid::count_on(Arm& pmu, unsigned counter) const {
  for (uint64_t done = 0; done < times_; ++done) {
    if (!pmu.count_on(counter, event_)) {
      return false;
    }
  }
  return true;
}

void Skid::account(const Call& call, Twins& vcpu, vpmu_cpu* cpu) {
  if (times_ == 0) {
    call.on_reference(*vcpu.reference);
    return;
  }
  const Counts got = counts_of(vcpu, cpu);
  Arm& kept = static_cast<Arm&>(*vcpu.reference);
  const auto explains = [&](std::optional<unsigned> counter, bool before) {
    Arm pmu = kept;
    const auto count = [&](bool now) { return !now || !counter || count_on(pmu, *counter); };
    if (!count(before) || !call.on_reference(pmu) || !count(!before)) {
      return false;
    }
    // An access that starts a rotation also ends the comparison.
    if (counts_of(pmu) != got && pmu.busy() <= pmu.assignment.policy.physical) {
      return false;
    }
    kept = pmu;
    return true;
  };
  for (const bool before : {true, false}) {
    for (unsigned n = 0; n < VPMU_MAX_COUNTERS; ++n) {
      if ((n == Arm::kCycleCounter ? (cycle_slots(*fake::Pmu::current) >> slot_ & 1) != 0
                                   : slot_ != fake::kCycleCounter) &&
          explains(n, before)) {
        overflow_in[call.kind].reach(overflows_);
        direct_overflow.reach(overflows_ && kept.assignment.direct);
        cycles_overflow.reach(overflows_ && n == Arm::kCycleCounter);
        only_after.reach(!before && call.kind == Call::kAccess);
        return;
      }
    }
  }
  require(maybe_hosts_ && explains({}, true),
          "no counter took the events that landed, before the call or after it");
}

}  // namespace property
