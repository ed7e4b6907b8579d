// SPDX-License-Identifier: MIT
#pragma once

#include "portable/bank.hpp"
#include "ppc/model.hpp"

namespace vpmu::ppc {

// The control registers, and what they ask of each counter.
class Controls {
 public:
  // Where the model keeps what applies to all its counters.
  struct Global {
    Register in;
    uint32_t freeze;
    uint32_t interrupt;
    uint32_t freeze_on_condition;
    uint32_t time_base_condition;
    Field time_base_select;
  };

  explicit Controls(const Model& model) : model_(&model) {
    values_[kMmcr0] = is(Family::kPower) ? mmcr0::kFC : 0;
  }

  const Model& model() const { return *model_; }
  bool is(Family family) const { return model_->family == family; }

  uint64_t& operator[](unsigned name) { return values_[name]; }
  uint64_t operator[](unsigned name) const { return values_[name]; }

  const Global& global() const { return is(Family::kE500) ? kPmgc0Fields : kMmcr0Fields; }
  bool global_has(uint32_t flag) const { return (values_[global().in] & flag) != 0; }
  bool mmcr0_has(uint32_t flag) const { return (values_[kMmcr0] & flag) != 0; }

  UserAccess user_access() const {
    return is(Family::kPower) ? UserAccess{mmcr0::kPMCC.get(values_[kMmcr0])} : UserAccess::kRead;
  }

  // The counters that are frozen in no state, or only in some.
  Mask running() const {
    Mask running = global_has(global().freeze) ? 0 : all();
    if (mmcr0_has(mmcr0::kTrigger)) {
      running &= bit(0);
    }
    if (is(Family::kPower)) {
      running &= (mmcr0_has(mmcr0::kFC14) ? 0 : ~kFixedCounters) |
                 (mmcr0_has(mmcr0::kFC56) ? 0 : kFixedCounters);
    } else if (is(Family::k970)) {
      running &= ((values_[kMmcra] & mmcra::kFC14) != 0 ? 0 : 0x0f) |
                 ((values_[kMmcra] & mmcra::kFC58) != 0 ? 0 : 0xf0);
    }
    return (running & ~with_local(pmlca::kFC)) | detached();
  }

  // The counters that make a condition by being negative.
  Mask conditions() const {
    const Mask named = (mmcr0_has(mmcr0::kPMC1CE) ? bit(0) : 0) |
                       (mmcr0_has(mmcr0::kPMCjCE) ? all() & ~bit(0) : 0);
    return (named | with_local(pmlca::kCE)) & ~detached();
  }

  portable::Selection selection(unsigned counter) const {
    return {event(counter), states(counter), time_base_bit()};
  }

  // What is to be watched for the time-base event. It can come every few cycles, so nothing is
  // while it would change nothing, or the host would be interrupted at that rate.
  portable::Selection time_base_event(bool signalled) const {
    const bool signals = global_has(global().interrupt) && !(is(Family::kE500) && signalled);
    const bool freezes = global_has(global().freeze_on_condition) && !global_has(global().freeze);
    const bool watched = global_has(global().time_base_condition) &&
                         (signals || freezes || mmcr0_has(mmcr0::kTrigger));
    return {watched ? VPMU_EVENT_TIME_BASE : VPMU_EVENT_NONE, portable::states::kAll,
            time_base_bit()};
  }

 private:
  static constexpr Global kMmcr0Fields{kMmcr0,        mmcr0::kFC,   mmcr0::kPMAE,
                                       mmcr0::kFCECE, mmcr0::kTBEE, mmcr0::kTBSEL};
  static constexpr Global kPmgc0Fields{kPmgc0,        pmgc0::kFAC,  pmgc0::kPMIE,
                                       pmgc0::kFCECE, pmgc0::kTBEE, pmgc0::kTBSEL};

  // The bits of a register that freeze a counter in some states.
  struct Freezes {
    uint32_t kernel, hypervisor, user, marked, unmarked;

    Mask states(uint64_t value) const {
      using namespace portable::states;
      const auto when = [value](uint32_t flag, Mask set) { return (value & flag) != 0 ? set : 0; };
      return when(kernel, kKernel) | when(hypervisor, kHypervisor) | when(user, kUser) |
             when(marked, kMarked) | when(unmarked, kUnmarked);
    }
  };

  Mask all() const { return bit(model_->counters) - 1; }

  // With four counters for user mode, PMC5 and PMC6 leave the PMU and obey none of its controls.
  Mask detached() const { return user_access() == UserAccess::kFourCounters ? kFixedCounters : 0; }

  // The counters whose PMLCa has this flag.
  Mask with_local(uint32_t flag) const {
    Mask counters = 0;
    for (unsigned counter = 0; counter < kPmlcb - kPmlca; ++counter) {
      counters = with(counters, counter, (values_[kPmlca + counter] & flag) != 0);
    }
    return counters;
  }

  unsigned time_base_bit() const {
    const unsigned selected = global().time_base_select.get(values_[global().in]);
    return (is(Family::kPower) ? kPowerTimeBaseBits : kTimeBaseBits)[selected];
  }

  Mask states(unsigned counter) const {
    return portable::states::kAll & (has(detached(), counter) ? ~Mask{0} : ~frozen_states(counter));
  }

  Mask frozen_states(unsigned counter) const {
    constexpr Freezes kOld{mmcr0::kFCS, mmcr0::kFCS, mmcr0::kFCP, mmcr0::kFCM1, mmcr0::kFCM0};
    constexpr Freezes kNew{mmcr0::kFCS, mmcr0::kFCH, mmcr0::kFCP, mmcr0::kFCM1, mmcr0::kFCM0};
    constexpr Freezes kOwn{mmcr2::kFCS, mmcr2::kFCH, mmcr2::kFCP, mmcr2::kFCM1, mmcr2::kFCM0};
    constexpr Freezes kLocal{pmlca::kFCS, pmlca::kFCS, pmlca::kFCU, pmlca::kFCM1, pmlca::kFCM0};
    switch (model_->family) {
      case Family::kClassic:
        return kOld.states(values_[kMmcr0]);
      case Family::k970:
        return kNew.states(values_[kMmcr0]);
      case Family::kPower:  // FCPC inverts FCP in a partition, which user mode is taken to be in.
        return kNew.states(values_[kMmcr0] ^ (mmcr0_has(mmcr0::kFCPC) ? mmcr0::kFCP : 0)) |
               kOwn.states(mmcr2::freezes_of(counter).get(values_[kMmcr2]));
      case Family::kE500:
        return kLocal.states(values_[kPmlca + counter]);
    }
    return 0;
  }

  unsigned event(unsigned counter) const {
    const unsigned selected = selector(counter);
    for (const EventCode& code : model_->events) {
      if (code.selector == selected && has(code.counters, counter)) {
        return code.event;
      }
    }
    return VPMU_EVENT_UNSUPPORTED | selected;
  }

  // With the unit, where the CPU has such, in bits 8 to 11.
  unsigned selector(unsigned counter) const {
    if (is(Family::kPower) && has(kFixedCounters, counter)) {
      return 0;
    }
    const SelectField& select = model_->selects.begin()[counter];
    const unsigned code = select.field.get(values_[select.in]);
    if (is(Family::kPower)) {
      return mmcr1::unit_of(counter).get(values_[kMmcr1]) << 8 | code;
    }
    return is(Family::k970) && has(code, 4) ? bus_selector(counter, code) : code;
  }

  // One bit of a lane of the 970's event bus, numbered as perf's raw events are.
  unsigned bus_selector(unsigned counter, unsigned code) const {
    enum Unit : uint8_t {
      kNoUnit,
      kFpu,
      kVpu,
      kIsu,
      kIfu,
      kIdu,
      kSts,
      kLsu0,
      kLsu1Upper,
      kLsu1Lower
    };
    static constexpr Unit kOnTtm0[] = {kFpu, kIsu, kIfu, kVpu};
    static constexpr Unit kOnTtm1[] = {kIdu, kNoUnit, kIsu, kSts};

    const uint64_t mmcr1 = values_[kMmcr1];
    const unsigned lane = (has(code, 3) ? 2 : 0) + (has(counter, 1) ? 1 : 0);
    const bool lower = lane >= 2 && ((mmcr1 >> mmcr1::lsu1_lower_half(lane)) & 1) != 0;
    const Unit units[] = {kOnTtm0[mmcr1::kTTM0SEL.get(mmcr1)], kOnTtm1[mmcr1::kTTM1SEL.get(mmcr1)],
                          kLsu0, lower ? kLsu1Lower : kLsu1Upper};
    const Unit unit = units[mmcr1::multiplexer_of(lane).get(mmcr1)];
    return unit == kNoUnit ? code : unit << 8 | lane << 4 | (code & 7);
  }

  const Model* model_;
  uint64_t values_[kControlRegisters] = {};
};

}  // namespace vpmu::ppc
