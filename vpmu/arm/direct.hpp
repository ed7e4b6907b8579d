// SPDX-License-Identifier: MIT
#pragma once

#include "arm/pmu.hpp"

namespace vpmu::arm {

constexpr vpmu_status check_direct(const vpmu_arm_host& host, const vpmu_policy& policy) {
  if (host.core.pmu_version < version::kV3p5 || host.core.pmu_version >= version::kV3p9) {
    return VPMU_ERROR_NO_DIRECT_MODE;
  }
  // MDCR_EL2.HPMN can't be 0 on most CPUs.
  if (policy.counters == 0 || policy.physical < policy.counters) {
    return VPMU_ERROR_DIRECT_SHARE;
  }
  return check(policy, limits(host));
}

// Adds direct mode, in which a loaded vCPU's registers are the hardware's own.
//
// The hardware then holds the counts, the enables, PMSELR and PMUSERENR, which the guest changes
// unseen. The model keeps the rest, whose writes trap, and passes them on masked. Off the CPU
// the model holds everything, as in trapped mode.
class DirectPmu : public Pmu {
 public:
  using Pmu::Pmu;

  bool direct() const { return direct_; }
  void set_direct(bool direct) { direct_ = direct; }
  bool in_hardware() const { return cpu_ != nullptr; }

  vpmu_status check_policy(const vpmu_policy& policy) const {
    return direct_ ? check_direct(host(), policy) : check(policy, limits(host()));
  }

  bool dormant() const { return Pmu::dormant() && !direct_; }

  Work load(Cpu<Bank>& cpu) { return direct_ ? take_hardware(cpu) : Pmu::load(cpu); }
  Work unload(bool idle) { return direct_ ? return_hardware(idle) : Pmu::unload(idle); }

  bool overflow_pending() {
    return in_hardware() ? new_overflows() != 0 : counters().overflow_pending();
  }

  Work interrupt() {
    if (!in_hardware()) {
      return Pmu::interrupt();
    }
    take_overflows();
    return core().take_work();
  }

  // The rest is for trapped accesses while in_hardware(). This comes before their checks.
  void read_access_state() {
    Pmu::write(Register::kSelect, 0, vpmu_port_read(VPMU_ARM_PMSELR), /*user=*/false);
    Pmu::write(Register::kUserEnable, 0, vpmu_port_read(VPMU_ARM_PMUSERENR), /*user=*/false);
  }

  // Whether the model has this register's value, and write_through() serves it.
  static constexpr bool kept_in_model(Register name) {
    switch (name) {
      case Register::kCount:
      case Register::kSelectedCount:
      case Register::kCycles:
      case Register::kEnableSet:
      case Register::kEnableClear:
      case Register::kIncrement:
      case Register::kSelect:
      case Register::kUserEnable:
        return false;
      default:
        return true;
    }
  }

  uint64_t read_through(Register name, unsigned index) {
    take_overflows();
    const uint64_t value = read(name, index);
    return name == Register::kEvents0 && !chains() ? value & ~uint64_t{bit(event::kChain)} : value;
  }

  // A write of PMSWINC need not trap, and does the same if it has.
  void increment_through(Mask named, bool user) {
    save_hardware();
    increment(named & present(), user, /*carry=*/chains());
    restore_hardware();
  }

  void write_through(Register name, unsigned index, uint64_t value) {
    if (name == Register::kControl) {
      write(name, index, value, /*user=*/false);
      return put_control(value & (pmcr::kP | pmcr::kC));
    }
    if (name == Register::kType || name == Register::kSelectedType) {
      write(name, index, value, /*user=*/false);
      Bank::configure(index, config_of(index));
      return vpmu_port_write(VPMU_ARM_PMSELR, selected());
    }
    take_overflows();
    write(name, index, value, /*user=*/false);
    if (name == Register::kOverflowClear) {
      Bank::acknowledge(static_cast<Mask>(value) & present());
    }
    put_interrupts();
    if (name == Register::kOverflowSet) {
      vpmu_port_write(VPMU_ARM_PMOVSSET, value & present());
    }
  }

  // Any other access is made on the model between these two, while the hardware stands still.
  // It need not have trapped.
  [[gnu::noinline]] void save_hardware() {
    read_access_state();
    counters().set_enabled(static_cast<Mask>(vpmu_port_read(VPMU_ARM_PMCNTENSET)) & present());
    Bank::stop(present());
    Bank::synchronize();
    take_overflows();
    for (const unsigned index : Each{present()}) {
      write_counter(index, Bank::read(index));
    }
  }

  // The counters that the guest lacks end up stopped, zero and set to count nowhere.
  [[gnu::noinline]] void restore_hardware() {
    Bank::turn_off();
    vpmu_port_write(VPMU_ARM_PMCR, pmcr::kP);
    for (const unsigned slot : Each{cpu_->slots() & ~present()}) {
      Bank::configure(slot, Bank::config(0, /*kernel=*/false, /*user=*/false, host().core.has_el3));
    }
    for (const unsigned index : Each{present()}) {
      Bank::configure(index, config_of(index));
      vpmu_port_write(index == kCycleCounter ? VPMU_ARM_PMCCNTR : VPMU_ARM_PMXEVCNTR,
                      read_counter(index));
    }
    vpmu_port_write(VPMU_ARM_PMOVSSET, counters().overflowed());
    put_interrupts();
    Bank::start(counters().enabled());
    put_control(0);
    vpmu_port_write(VPMU_ARM_PMSELR, selected());
    vpmu_port_write(VPMU_ARM_PMUSERENR, user_enable());
  }

 private:
  // Only the hardware can chain counters that are in the guest's hands.
  static bool chains() { return (vpmu_port_read(VPMU_ARM_PMCEID0) & bit(event::kChain)) != 0; }

  [[gnu::noinline]] Work take_hardware(Cpu<Bank>& cpu) {
    cpu_ = &cpu;
    cpu.set_guest_slots(cpu.slots());
    counters().set_peak_held(policy().counters);
    restore_hardware();
    return core().resume();
  }

  [[gnu::noinline]] Work return_hardware(bool idle) {
    save_hardware();
    Bank::turn_on(cpu_->slots(), /*has_lc=*/true);
    cpu_->set_guest_slots(0);
    cpu_ = nullptr;
    return core().suspend(idle);
  }

  // The guest starts counters unseen, so one that must not count is told to count nowhere.
  Config config_of(unsigned index) {
    const auto type = static_cast<uint32_t>(read(Register::kType, index));
    const bool counts = allowed(event_of(index)) && !counters().stopped();
    return Bank::config(counts ? type::kEvent.get(type) : 0, counts && type::counts_kernel(type),
                        counts && type::counts_user(type), host().core.has_el3);
  }

  void put_control(uint64_t resets) {
    vpmu_port_write(VPMU_ARM_PMCR, (read(Register::kControl, 0) & host().pmcr_kept) | resets);
  }

  Mask new_overflows() { return Bank::overflowed() & present() & ~counters().overflowed(); }

  // A flag stays set for the guest to read, so it is its interrupt that is turned off.
  void take_overflows() {
    if (const Mask flags = new_overflows(); flags != 0) {
      cpu_->note_overflow();
      counters().set_overflowed(counters().overflowed() | flags);
      put_interrupts();
    }
  }

  void put_interrupts() {
    const Mask armed = core().interrupts_enabled() & ~counters().overflowed();
    vpmu_port_write(VPMU_ARM_PMINTENCLR, ~armed);
    vpmu_port_write(VPMU_ARM_PMINTENSET, armed);
    vpmu_port_barrier();
  }

  bool direct_ = false;
  Cpu<Bank>* cpu_ = nullptr;  // While in_hardware().
};

}  // namespace vpmu::arm
