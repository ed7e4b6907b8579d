// SPDX-License-Identifier: MIT
#pragma once

#include "portable/pmu.hpp"
#include "ppc/access.hpp"

namespace vpmu::ppc {

// One vCPU's PMU as its guest sees it: accesses, and what follows when a condition arises.
class Pmu : public portable::Pmu<Pmu> {
 public:
  Pmu(const vpmu_bank& bank, const vpmu_policy& policy, Estimate* estimates, const Model& model)
      : portable::Pmu<Pmu>(bank, policy, estimates), controls_(model) {
    reset();
  }

  void reset() {
    controls_ = Controls(controls_.model());
    reprogram();
    for (const unsigned index : Each{present()}) {
      counters().set_wrap_bits(index, kSignBit);
      write_counter(index, 0);
    }
    rearm_time_base();
    counters().set_overflowed(0);
    latched_ = false;
  }

  Outcome<Refusal> access(const Access& access, uint64_t& value) {
    const Target target = find_register(controls_.model(), access.number);
    if (target.kept == 0) {
      return Refusal::kNotPmu;
    }
    if (const Refusal refused = refusal(controls_, access, target.name);
        refused != Refusal::kNone) {
      return refused;
    }
    core().count_trap();
    pause_counting();
    const uint64_t bits = reachable_bits(controls_, access, target);
    if (access.write) {
      write(target.name, (read(target.name) & ~bits) | (value & bits));
    } else {
      value = read(target.name) & bits;
    }
    update_alert();  // Even a read can bring an estimate past its overflow.
    return resume_counting();
  }

  Work interrupt_taken() {
    latched_ = false;
    return interrupt();
  }

  snapshot::Identity identity() const {
    return {"ppc", controls_.model().id, controls_.model().counters};
  }
  unsigned snapshot_words() const { return 1 + kControlRegisters + controls_.model().counters; }

  void save(snapshot::Writer& writer) {
    writer.put(latched_ ? 1 : 0);
    for (unsigned name = 0; name + 1 < snapshot_words(); ++name) {
      writer.put(read(name));
    }
  }

  // After reset(). Each value passes the mask of a guest's own write.
  void restore(snapshot::Reader& reader) {
    const bool latched = reader.get() != 0;
    for (unsigned name = 0; name + 1 < snapshot_words(); ++name) {
      write(name, reader.get() & kept_bits(controls_.model(), name));
    }
    latched_ = latched;
  }

  void reprogram() {
    for (const unsigned index : Each{present()}) {
      select(index, controls_.selection(index));
    }
    watch_time_base();
    counters().set_enabled(controls_.running() | bit(kTimeBaseWatch));
  }

  void update_alert() {
    const bool time_base_event = has(take_overflows(), kTimeBaseWatch);
    if (time_base_event) {
      rearm_time_base();
    }
    const bool negative = any_negative(controls_.conditions());
    const bool condition = time_base_event || negative;
    // An event that releases the trigger is over, and freezes nothing. A negative counter lasts.
    if (controls_.mmcr0_has(mmcr0::kTrigger) ? negative : condition) {
      freeze_on_condition();
    }
    if (controls_.mmcr0_has(mmcr0::kTrigger)) {
      release_trigger(condition);
    }
    if (condition && controls_.global_has(controls_.global().interrupt)) {
      signal_interrupt(time_base_event);
    }
    if (controls_.global_has(controls_.global().time_base_condition)) {
      watch_time_base();
    } else if (controls_.is(Family::kE500)) {
      latched_ = false;  // Its interrupt lasts only while the source is enabled.
    }
    set_alert(wants_interrupt(condition));
  }

 private:
  // Overflows at each transition of the selected bit, while the time-base event is enabled.
  static constexpr unsigned kTimeBaseWatch = portable::kHiddenCounter;

  uint64_t read(unsigned name) {
    return name >= kPmc ? read_counter(name - kPmc) : controls_[name];
  }

  void write(unsigned name, uint64_t value) {
    if (name >= kPmc) {
      write_counter(name - kPmc, value);
    } else if (value != controls_[name]) {
      controls_[name] = value;
      if (controls_.is(Family::k970) && !controls_.mmcr0_has(mmcr0::kPMAO)) {
        latched_ = false;  // Setting it again does not bring the alert back.
      }
      reprogram();
    }
  }

  void watch_time_base() { select(kTimeBaseWatch, controls_.time_base_event(latched_)); }
  void rearm_time_base() { counters().write(kTimeBaseWatch, reload::before_overflow(1)); }

  bool any_negative(Mask among) {
    for (const unsigned index : Each{among}) {
      if ((read_counter(index) >> kSignBit) != 0) {
        return true;
      }
    }
    return false;
  }

  void release_trigger(bool condition) {
    if (condition || any_negative(bit(0))) {
      write(kMmcr0, controls_[kMmcr0] & ~mmcr0::kTrigger);
    }
  }

  void freeze_on_condition() {
    const Controls::Global& global = controls_.global();
    if (controls_.global_has(global.freeze_on_condition)) {
      write(global.in, controls_[global.in] | global.freeze);
    }
  }

  // The e500 keeps no record of a counter's condition. The others signal once, until re-enabled.
  void signal_interrupt(bool time_base_event) {
    if (controls_.is(Family::kE500)) {
      latched_ |= time_base_event;
      return;
    }
    latched_ = true;
    controls_[kMmcr0] &= ~mmcr0::kPMAE;
    controls_[kMmcr0] |= controls_.is(Family::kClassic) ? 0 : mmcr0::kPMAO;
    if (counters().attached()) {
      record_where();
    }
  }

  void record_where() {
    const unsigned level = vpmu_port_guest_state() & ~VPMU_STATE_MARKED;
    const auto flags = [level](uint32_t user, uint32_t hypervisor) {
      return level == VPMU_STATE_USER ? user : level == VPMU_STATE_HYPERVISOR ? hypervisor : 0;
    };
    controls_[kSiar] = vpmu_port_guest_pc() & kept_bits(controls_.model(), kSiar);
    if (controls_.is(Family::kPower)) {
      controls_[kSier] = sier::kSIARValid | flags(sier::kSIPR, sier::kSIHV);
    } else if (controls_.is(Family::k970)) {
      controls_[kMmcra] &= ~uint64_t{mmcra::kSIPR | mmcra::kSIHV};
      controls_[kMmcra] |= flags(mmcra::kSIPR, mmcra::kSIHV);
    }
  }

  bool wants_interrupt(bool condition) const {
    switch (controls_.model().family) {
      case Family::kClassic:
        return latched_;
      case Family::k970:
        return latched_ && controls_.mmcr0_has(mmcr0::kPMAO);
      case Family::kPower:  // An event-based branch would replace it. Those are not modelled.
        return controls_.mmcr0_has(mmcr0::kPMAO) && !controls_.mmcr0_has(mmcr0::kEBE);
      case Family::kE500:
        return (condition || latched_) && controls_.global_has(pmgc0::kPMIE);
    }
    return false;
  }

  Controls controls_;
  bool latched_ = false;  // Signalled, and not yet taken.
};

}  // namespace vpmu::ppc

// The C API's handle.
struct vpmu_vcpu : vpmu::ppc::Pmu {
  using vpmu::ppc::Pmu::Pmu;
};
