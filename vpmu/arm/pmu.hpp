// SPDX-License-Identifier: MIT
#pragma once

#include "arm/host.hpp"
#include "arm/registers.hpp"
#include "core/snapshot.hpp"
#include "core/vcpu.hpp"

namespace vpmu::arm {

// One vCPU's PMU as its guest sees it: what reading and writing each register does.
class Pmu : public InPlace {
 public:
  [[gnu::cold]] Pmu(const vpmu_arm_host& host, const vpmu_policy& policy, Estimate* estimates)
      : core_(estimates),
        event_counter_mask_(ones(host.guest_version >= version::kV3p5 ? 64 : 32)),
        host_(&host),
        present_(counter_mask(policy.counters)),
        numbered_(is_v2(host) ? 0 : present_),
        user_enable_kept_(is_v2(host) ? userenr::kEN : userenr::kAll) {
    set_policy(policy);
    reset();
  }

  Vcpu<Bank>& core() { return core_; }
  const Vcpu<Bank>& core() const { return core_; }
  const vpmu_arm_host& host() const { return *host_; }
  const vpmu_policy& policy() const { return *policy_; }
  Mask present() const { return present_; }
  // The counters with registers of their own in c14.
  Mask numbered() const { return numbered_; }
  unsigned selected() const { return selected_; }
  uint8_t user_enable() const { return user_enable_; }

  void set_policy(const vpmu_policy& policy) {
    policy_ = &policy;
    core_.set_policy(policy, host_->core.clock_hz);
    reselect_all();
  }

  void set_open_events(const vpmu_events& open) {
    open_ = &open;
    reselect_all();
  }

  void reset() {
    counters().set_enabled(0);
    for (const unsigned index : Each{present_}) {
      types_[index] = 0;
    }
    change_mode(host_->pmcr_fixed | static_cast<uint32_t>(pmcr::kN.make(policy_->counters)));
    write_control(pmcr::kP | pmcr::kC);
    counters().set_overflowed(0);
    core_.set_interrupts_enabled(0);
    selected_ = 0;
    user_enable_ = 0;
  }

  // EL0's accesses must trap, if it may make any.
  bool dormant() const { return core_.dormant() && user_enable_ == 0; }

  Work load(Cpu<Bank>& cpu) {
    if (user_enable_ != 0) {
      Bank::trap_user_accesses(true);
    }
    return core_.load(cpu);
  }

  Work unload(bool idle) {
    if (user_enable_ != 0) {
      Bank::trap_user_accesses(false);
    }
    return core_.unload(idle);
  }

  Work interrupt() { return core_.interrupt(); }
  Work timer() { return core_.timer(); }

  snapshot::Identity identity() const { return {"arm", host_->guest_version, policy_->counters}; }
  unsigned snapshot_words() const { return 7 + 2 * (policy_->counters + 1); }

  void save(snapshot::Writer& writer) {
    writer.put(control_);
    for (const unsigned index : Each{present_}) {
      writer.put(types_[index]);
      writer.put(counters().read(index));
    }
    writer.put(cycles_written_);
    for (const Register name : kSavedRegisters) {
      writer.put(read(name, 0));
    }
  }

  // After reset(). Each value passes the masks of a guest's own write.
  void restore(snapshot::Reader& reader) {
    write_control(static_cast<uint32_t>(reader.get()));
    for (const unsigned index : Each{present_}) {
      write_type(index, static_cast<uint32_t>(reader.get()));
      counters().write(index, reader.get());
    }
    cycles_written_ = reader.get();
    for (const Register name : kSavedRegisters) {
      write(name, 0, reader.get(), /*user=*/false);
    }
  }

  // The caller has checked the access. `index` is a counter that is present, where one is meant.
  uint64_t read(Register name, unsigned index) {
    switch (name) {
      case Register::kCount:
      case Register::kSelectedCount:
        return read_events(index);
      case Register::kCycles:
        return read_cycles();
      case Register::kType:
      case Register::kSelectedType:
        return types_[index];
      case Register::kControl:
        return control_;
      case Register::kEnableSet:
      case Register::kEnableClear:
        return counters().enabled();
      case Register::kOverflowSet:
      case Register::kOverflowClear:
        return counters().overflowed();
      case Register::kInterruptSet:
      case Register::kInterruptClear:
        return core_.interrupts_enabled();
      case Register::kSelect:
        return selected_;
      case Register::kUserEnable:
        return user_enable_;
      case Register::kEvents0:
        return listed_events(0);
      case Register::kEvents1:
        return listed_events(1);
      case Register::kEvents2:
        return listed_events(0) >> 32;
      case Register::kEvents3:
        return listed_events(1) >> 32;
      case Register::kMachine:
        return host_->pmmir;
      default:
        return 0;
    }
  }

  // A counter whose value is written is held.
  void write(Register name, unsigned index, uint64_t value, bool user) {
    const auto word = static_cast<uint32_t>(value);
    const Mask named = word & present_;
    switch (name) {
      case Register::kCount:
      case Register::kSelectedCount:
        return write_events(index, value);
      case Register::kCycles:
        return write_cycles(value);
      case Register::kType:
      case Register::kSelectedType:
        return write_type(index, word);
      case Register::kControl:
        return write_control(word);
      case Register::kEnableSet:
        return counters().set_enabled(counters().enabled() | named);
      case Register::kEnableClear:
        return counters().set_enabled(counters().enabled() & ~named);
      case Register::kOverflowSet:
        return counters().set_overflowed(counters().overflowed() | named);
      case Register::kOverflowClear:
        return counters().set_overflowed(counters().overflowed() & ~named);
      case Register::kInterruptSet:
        return core_.set_interrupts_enabled(core_.interrupts_enabled() | named);
      case Register::kInterruptClear:
        return core_.set_interrupts_enabled(core_.interrupts_enabled() & ~named);
      case Register::kIncrement:
        return increment(named, user, /*carry=*/true);
      case Register::kSelect:
        selected_ = static_cast<uint8_t>(selr::kSel.get(value));
        return;
      case Register::kUserEnable:
        return write_user_enable(word);
      default:
        return;
    }
  }

  // The commonest accesses. Each returns false, having done nothing, if it would need more than
  // the slots. `index` is not the cycle counter.
  bool read_plain(size_t index, uint64_t& value) {
    if (!counters().pinned(index)) [[unlikely]] {
      return false;
    }
    const uint64_t reading = Bank::read_events(counters().slot(index));
    Bank::synchronize();
    if (Bank::overflowed() != 0) [[unlikely]] {
      return false;
    }
    value = counters().join(index, reading) & event_counter_mask_;
    return true;
  }

  bool write_type_plain(size_t index, uint32_t value) {
    const uint32_t type = value & host_->type_kept;
    if (!counters().pinned(index) || source_of(index, type::kEvent.get(type)) != Source::kHardware)
        [[unlikely]] {
      return false;
    }
    types_[index] = type;
    counters().reselect_pinned(index, config_for(type));
    return true;
  }

  bool write_control_plain(uint32_t value) {
    if (!counters().attached()) [[unlikely]] {
      return false;
    }
    const uint32_t changed = (control_ ^ value) & host_->pmcr_kept;
    if (changed > pmcr::kE || (value & (pmcr::kP | pmcr::kC)) != 0 || !counters().up_to_date())
        [[unlikely]] {
      return false;
    }
    control_ ^= changed;
    counters().set_running((control_ & pmcr::kE) != 0);
    return true;
  }

  uint64_t read_counter(unsigned index) {
    return index == kCycleCounter ? read_cycles() & ones(is_v2(*host_) ? 32 : 64)
                                  : read_events(index);
  }

  void write_counter(unsigned index, uint64_t value) {
    index == kCycleCounter ? write_cycles(value) : write_events(index, value);
  }

  unsigned event_of(unsigned index) const {
    return index == kCycleCounter ? event::kCycles : type::kEvent.get(types_[index]);
  }

  // An allow list need not name CHAIN, which only widens another event. Linux uses it unasked.
  bool allowed(unsigned number) const {
    if (open_ != nullptr) [[likely]] {
      return has(open_->words[number / 32], number % 32);
    }
    return allows(*policy_, number) ||
           (number == event::kChain && policy_->filter == VPMU_FILTER_ALLOW);
  }

 protected:
  GuestCounters<Bank>& counters() { return core_.counters(); }

  [[gnu::noinline]] void increment(Mask named, bool user, bool carry) {
    for (const unsigned index : Each{named}) {
      if (user ? type::counts_user(types_[index]) : type::counts_kernel(types_[index])) {
        counters().increment(index, carry);
      }
    }
  }

 private:
  static constexpr Register kSavedRegisters[] = {Register::kEnableSet, Register::kOverflowSet,
                                                 Register::kInterruptSet, Register::kSelect,
                                                 Register::kUserEnable};

  uint64_t read_events(unsigned index) { return counters().read(index) & event_counter_mask_; }
  void write_events(unsigned index, uint64_t value) {
    counters().write(index, value & event_counter_mask_);
  }

  // Under PMCR.D the core still counts every cycle, from 64 times the value last written.
  bool divided() const { return (control_ & (pmcr::kD | pmcr::kLC)) == pmcr::kD; }

  uint64_t read_cycles() {
    const uint64_t cycles = counters().read(kCycleCounter);
    if (divided()) [[unlikely]] {
      const uint64_t since = cycles - (cycles_written_ << pmcr::kDividerShift);
      return cycles_written_ + (since >> pmcr::kDividerShift);
    }
    return cycles;
  }

  void write_cycles(uint64_t value) {
    cycles_written_ = value;
    counters().write(kCycleCounter, divided() ? value << pmcr::kDividerShift : value);
  }

  void write_type(unsigned index, uint32_t value) {
    const uint32_t event_bits = index == kCycleCounter ? type::kEvent.mask() : 0;
    types_[index] = value & host_->type_kept & ~event_bits;
    reselect(index);
  }

  Source source_of(unsigned index, unsigned number) const {
    if (!allowed(number)) {
      return Source::kNothing;
    }
    if (number == event::kChain) {
      return index % 2 == 1 && (control_ & pmcr::kLP) == 0 ? Source::kChain : Source::kNothing;
    }
    return number == event::kSoftwareIncrement ? Source::kSoftware : Source::kHardware;
  }

  Config config_for(uint32_t type) const {
    return Bank::config(type::kEvent.get(type), type::counts_kernel(type), type::counts_user(type),
                        host_->core.has_el3);
  }

  void reselect(unsigned index) {
    counters().select(index, source_of(index, event_of(index)), config_for(types_[index]));
  }

  [[gnu::noinline, gnu::cold]] void reselect_all() {
    for (const unsigned index : Each{present_}) {
      reselect(index);
    }
  }

  void write_control(uint32_t value) {
    const uint32_t control =
        (control_ & ~host_->pmcr_kept) | (value & host_->pmcr_kept) | host_->pmcr_fixed;
    if (((control ^ control_) & ~pmcr::kE) != 0) [[unlikely]] {
      change_mode(control);
    }
    control_ = control;
    if ((value & (pmcr::kP | pmcr::kC)) != 0) [[unlikely]] {
      zero_counters(value);
    }
    counters().set_running((control & pmcr::kE) != 0);
  }

  [[gnu::noinline, gnu::cold]] void change_mode(uint32_t control) {
    counters().hold(present_);
    const uint64_t cycles = read_cycles();
    const bool was_divided = divided();
    control_ = control;
    if (divided() != was_divided) {
      write_cycles(cycles);
    }

    const unsigned short_cycles = divided() ? 32 + pmcr::kDividerShift : 32;
    counters().set_wrap_bits(kCycleCounter, (control & pmcr::kLC) != 0 ? 64 : short_cycles);
    for (const unsigned index : Each{present_ & ~bit(kCycleCounter)}) {
      counters().set_wrap_bits(index, (control & pmcr::kLP) != 0 ? 64 : 32);
    }
    reselect_all();
  }

  [[gnu::noinline, gnu::cold]] void zero_counters(uint32_t value) {
    const Mask zeroed = ((value & pmcr::kP) != 0 ? ~bit(kCycleCounter) : 0) |
                        ((value & pmcr::kC) != 0 ? bit(kCycleCounter) : 0);
    counters().hold(zeroed);
    for (const unsigned index : Each{zeroed & present_}) {
      write_counter(index, 0);
    }
  }

  void write_user_enable(uint32_t value) {
    user_enable_ = value & user_enable_kept_;
    if (counters().attached()) {
      Bank::trap_user_accesses(user_enable_ != 0);
    }
  }

  // PMCEID0 or PMCEID1, without the events that the policy denies.
  [[gnu::noinline, gnu::cold]] uint64_t listed_events(unsigned which) const {
    uint64_t listed = host_->pmceid[which];
    for (unsigned place = 0; place < 64; ++place) {
      const unsigned number = (place < 32 ? 0 : event::kExtendedCommon) + 32 * which + place % 32;
      const uint64_t flag = uint64_t{1} << place;
      if ((listed & flag) != 0 && !allowed(number)) {
        listed &= ~flag;
      }
    }
    return listed;
  }

  Vcpu<Bank> core_;
  uint64_t event_counter_mask_;
  const vpmu_arm_host* host_;
  const vpmu_policy* policy_ = nullptr;
  const vpmu_events* open_ = nullptr;
  Mask present_;
  Mask numbered_;
  uint32_t control_ = 0;  // PMCR as it reads.
  uint64_t cycles_written_ = 0;
  uint32_t types_[VPMU_MAX_COUNTERS] = {};
  uint8_t selected_ = 0;
  uint8_t user_enable_ = 0;
  uint8_t user_enable_kept_;
};

}  // namespace vpmu::arm
