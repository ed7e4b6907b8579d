// SPDX-License-Identifier: MIT
#include "../milestone.h"
#include "ppc.h"

namespace property::reference {
namespace {

enum Global : unsigned {
  kTimeBaseEnable = 8,
  kTimeBaseSelect = 11,
  kFreezeOnCondition = 29,
  kInterruptEnable,
  kFreezeAll
};
enum Local : unsigned {
  kEvent = 16,
  kConditionEnable = 26,
  kFreezeUser = 29,
  kFreezeKernel,
  kFreeze
};

Milestone froze_all("a condition freezes an e500's counters");
Milestone time_base_interrupt("the time base interrupts an e500");

}  // namespace

void E500::reset() {
  counts_ = {};
  global_ = 0;
  local_a_ = local_b_ = {};
  time_base_event_ = false;
}

unsigned E500::event_of(unsigned n) const {
  const unsigned selector = field(local_a_[n], kEvent, 8);
  return selector == 1                    ? VPMU_EVENT_CYCLES
         : selector == 2                  ? VPMU_EVENT_INSTRUCTIONS
         : selector == 90 && core_ != kV1 ? VPMU_EVENT_TIME_BASE
                                          : VPMU_EVENT_NONE;
}

bool E500::frozen(unsigned n, const Event& event) const {
  return bit(global_, kFreezeAll) || bit(local_a_[n], kFreeze) ||
         frozen_by_mark(local_a_[n], event) ||
         bit(local_a_[n], event.level == Level::kUser ? kFreezeUser : kFreezeKernel);
}

unsigned E500::time_base_bit() const {
  constexpr unsigned kBits[] = {0, 8, 12, 16};
  return kBits[field(global_, kTimeBaseSelect, 2)];
}

void E500::count(const Event& event) {
  add_up(event);
  react(bit(global_, kTimeBaseEnable) && time_base_signals(event));
}

bool E500::condition() const {
  for (unsigned n = 0; n < counters_; ++n) {
    if (negative(n) && bit(local_a_[n], kConditionEnable)) {
      return true;
    }
  }
  return false;
}

// A time-base event is pending until its interrupt is taken or disabled.
void E500::react(bool time_base_event) {
  if (bit(global_, kFreezeOnCondition) && (time_base_event || condition())) {
    froze_all.reach(!bit(global_, kFreezeAll));
    global_ |= 1U << kFreezeAll;
  }
  time_base_event_ |= time_base_event && bit(global_, kInterruptEnable);
  time_base_event_ &= bit(global_, kTimeBaseEnable);
  time_base_interrupt.reach(time_base_event && time_base_event_);
}

bool E500::interrupting() const {
  return bit(global_, kInterruptEnable) && (time_base_event_ || condition());
}

uint32_t* E500::find(unsigned number) {
  const unsigned n = number % 4;
  return number == kPmgc0       ? &global_
         : number - n == kPmc   ? &counts_[n]
         : number - n == kPmlca ? &local_a_[n]
         : number - n == kPmlcb ? &local_b_[n]
                                : nullptr;
}

uint32_t E500::implemented(unsigned number) const {
  return number == kPmgc0   ? (core_ == kV1 ? 0xe0000000 : 0xe0001900)
         : number >= kPmlcb ? 0x0000073f
         : number >= kPmlca ? (core_ == kMc ? 0xfcff0003 : 0xfc7f0000)
                            : UINT32_MAX;
}

Outcome E500::access(Access& access) {
  const unsigned number = access.number | kAlias;
  uint32_t* reg = find(number);
  if (reg == nullptr) {
    return {VPMU_PPC_NOT_PMU};
  }
  if (access.number == number ? access.user : access.write) {
    return {access.number == number ? VPMU_PPC_PRIVILEGED : VPMU_PPC_ILLEGAL};
  }
  if (access.write) {
    *reg = access.operands[0] & implemented(number);
    react(false);
    return {};
  }
  access.operands[0] = *reg;
  return {0, number < kPmlca || number == kPmgc0};
}

}  // namespace property::reference
