// SPDX-License-Identifier: MIT
// Turns an emulator's instructions into events, and events back into instructions.
#include "vpmu/soft-bank.h"

#include "core/bits.hpp"

using namespace vpmu;

namespace {

constexpr uint64_t kSlotRange = uint64_t{1} << VPMU_SLOT_WIDTH;
constexpr uint64_t kNanosecondsPerSecond = 1'000'000'000;

constexpr uint64_t least(uint64_t a, uint64_t b) { return a < b ? a : b; }
constexpr uint64_t divide_up(uint64_t a, uint64_t b) { return a / b + (a % b != 0 ? 1 : 0); }

// The bit of the guest's time base that a slot has selected. Whole seconds are scaled apart from
// the rest, so that no product needs more than 64 bits.
class TimeBaseBit {
 public:
  TimeBaseBit(const vpmu_soft_bank& bank, uint32_t config)
      : period_(uint64_t{2} << VPMU_SLOT_TIME_BASE_BIT(config)) {
    bank.time_base(&hz_, &offset_);
    offset_ = (offset_ + period_ / 2) % period_;
  }

  uint64_t rises_until(uint64_t ns) const {
    const uint64_t ticks =
        ns / kNanosecondsPerSecond * hz_ + ns % kNanosecondsPerSecond * hz_ / kNanosecondsPerSecond;
    return (ticks + offset_) / period_;
  }

  uint64_t time_of(uint64_t rise) const {
    const uint64_t ticks = rise * period_ - offset_;
    return ticks / hz_ * kNanosecondsPerSecond +
           divide_up(ticks % hz_ * kNanosecondsPerSecond, hz_);
  }

 private:
  uint64_t period_;
  uint32_t hz_ = 1;
  uint64_t offset_ = 0;  // Such that the bit rises at each multiple of the period.
};

Mask counting(const vpmu_soft_bank& bank) {
  Mask slots = 0;
  for (const unsigned slot : Each{bank.running}) {
    slots = with(slots, slot, has(VPMU_SLOT_STATES(bank.config[slot]), bank.state));
  }
  return slots;
}

uint64_t events_in(const vpmu_soft_bank& bank, uint32_t config, uint64_t instructions,
                   uint64_t ns) {
  if (VPMU_SLOT_EVENT(config) != VPMU_EVENT_TIME_BASE) {
    return VPMU_SLOT_EVENT(config) == VPMU_EVENT_CYCLES ? ns : instructions;
  }
  const TimeBaseBit selected(bank, config);
  const uint64_t now = bank.now();
  return selected.rises_until(now) - selected.rises_until(now - least(now, ns));
}

uint64_t instructions_for(const vpmu_soft_bank& bank, uint32_t config, uint64_t events,
                          uint64_t ns_each) {
  if (VPMU_SLOT_EVENT(config) != VPMU_EVENT_TIME_BASE) {
    return VPMU_SLOT_EVENT(config) == VPMU_EVENT_CYCLES ? divide_up(events, ns_each) : events;
  }
  const TimeBaseBit selected(bank, config);
  const uint64_t now = bank.now();
  return divide_up(selected.time_of(selected.rises_until(now) + events) - now, ns_each);
}

uint64_t instructions_until(const vpmu_soft_bank& bank, uint64_t deadline, uint64_t ns_each) {
  return deadline != 0 ? divide_up(deadline - least(deadline, bank.now()), ns_each) : ones(64);
}

}  // namespace

void vpmu_soft_bank_advance(vpmu_soft_bank* bank, uint64_t instructions, uint64_t ns_each) {
  for (const unsigned slot : Each{counting(*bank)}) {
    const uint64_t value = bank->value[slot] + events_in(*bank, bank->config[slot], instructions,
                                                         instructions * ns_each);
    if (value >= kSlotRange) {
      bank->overflowed |= bit(slot);
    }
    bank->value[slot] = static_cast<uint32_t>(value % kSlotRange);
  }
}

int64_t vpmu_soft_bank_headroom(const vpmu_soft_bank* bank, uint64_t deadline, uint64_t ns_each) {
  uint64_t headroom = least(instructions_until(*bank, deadline, ns_each),
                            instructions_until(*bank, bank->timer, ns_each));
  for (const unsigned slot : Each{counting(*bank)}) {
    const uint64_t events = kSlotRange - bank->value[slot];
    headroom = least(headroom, instructions_for(*bank, bank->config[slot], events, ns_each));
  }
  return headroom != 0 ? static_cast<int64_t>(least(headroom, ones(63))) : 1;
}
