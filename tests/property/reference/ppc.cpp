// SPDX-License-Identifier: MIT
#include "ppc.h"

#include "../milestone.h"

namespace property::reference {
namespace {

// MMCR0, numbered from the least significant bit.
enum Control : unsigned {
  kFCH = 0,
  kFC56 = 4,
  kFC14 = 5,
  kPMAO = 7,
  kFCPC = 12,
  kTrigger = 13,
  kPMCjCE = 14,
  kPMC1CE = 15,
  kPMCC = 18,
  kEBE = 20,
  kTBEE = 22,
  kTBSEL = 23,
  kFCECE = 25,
  kPMAE = 26,
  kFCP = 29,
  kFCS = 30,
  kFC = 31,
};

// For each chip, in the order of Mmcr::Name.
constexpr unsigned kNumbers[][Mmcr::kPmc1 + 8] = {
    {952, 956, 0, 0, 955, 0, 0, 953, 954, 957, 958},
    {952, 956, 944, 0, 955, 0, 0, 953, 954, 957, 958},
    {952, 956, 944, 0, 955, 0, 0, 953, 954, 957, 958, 945, 946},
    {795, 798, 0, 786, 796, 797, 0, 787, 788, 789, 790, 791, 792, 793, 794},
    {795, 798, 785, 786, 796, 797, 784, 787, 788, 789, 790, 791, 792},
};

Milestone alerted("a negative counter raises an alert");
Milestone time_base_alerted("the time base raises an alert");
Milestone alerted_on_resuming("the operator's write raises an alert");
Milestone froze("a condition freezes the counters");
Milestone triggered("PMC1 triggers the other counters");
Milestone user_write("PMCC lets user mode write");

}  // namespace

Mmcr::Mmcr(Chip chip) : PowerPc(chip == k970 ? 8 : chip >= k7450 ? 6 : 4), chip_(chip) {
  Mmcr::reset();
}

void Mmcr::reset() {
  counts_ = {};
  registers_ = {};
  pending_ = false;
  set_control(kFC, chip_ == kPower);
}

// ---- Counting

Mmcr::Selector Mmcr::selector_of(unsigned n) const {
  if (chip_ == kPower) {
    return n < 4 ? Selector{kMmcr1, 24 - 8 * n, 8} : Selector{kMmcr1, 0, 0};
  }
  if (chip_ == k970) {
    return n < 2 ? Selector{kMmcr0, 8 - 7 * n, 5} : Selector{kMmcr1, 37 - 5 * n, 5};
  }
  constexpr Selector kSelectors[] = {{kMmcr0, 6, 7},  {kMmcr0, 0, 6},  {kMmcr1, 27, 5},
                                     {kMmcr1, 22, 5}, {kMmcr1, 17, 5}, {kMmcr1, 11, 6}};
  return kSelectors[n];
}

unsigned Mmcr::power_event(unsigned n, unsigned selector) const {
  if (n >= 4) {
    return n == 4 ? VPMU_EVENT_INSTRUCTIONS : VPMU_EVENT_CYCLES;
  }
  if (field(registers_[kMmcr1], 60 - 4 * n, 4) != 0) {  // Another unit's event.
    return VPMU_EVENT_NONE;
  }
  const auto is = [&](unsigned code, unsigned pmc) { return selector == code && n + 1 == pmc; };
  return selector == 0x1e || is(0xf0, 1) || is(0xf4, 2)   ? VPMU_EVENT_CYCLES
         : selector == 0x02 || is(0xfe, 1) || is(0xfa, 4) ? VPMU_EVENT_INSTRUCTIONS
         : is(0xf8, 3)                                    ? VPMU_EVENT_TIME_BASE
                                                          : VPMU_EVENT_NONE;
}

unsigned Mmcr::event_of(unsigned n) const {
  const Selector place = selector_of(n);
  const unsigned selector = field(registers_[place.in], place.lowest, place.width);
  if (chip_ == kPower) {
    return power_event(n, selector);
  }
  if (chip_ == k970) {
    return selector == 0x0f || (selector == 0x05 && n == 0) ? VPMU_EVENT_CYCLES
           : selector == 0x09                               ? VPMU_EVENT_INSTRUCTIONS
           : selector == 0x05 && n == 7                     ? VPMU_EVENT_TIME_BASE
                                                            : VPMU_EVENT_NONE;
  }
  return selector == 1            ? VPMU_EVENT_CYCLES
         : selector == 2 && n < 4 ? VPMU_EVENT_INSTRUCTIONS
         : selector == 3 && n < 4 ? VPMU_EVENT_TIME_BASE
                                  : VPMU_EVENT_NONE;
}

unsigned Mmcr::time_base_bit() const {
  constexpr unsigned kBits[] = {0, 8, 12, 16};
  const unsigned selector = field(registers_[kMmcr0], kTBSEL, 2);
  return kBits[chip_ == kPower ? 3 - selector : selector];
}

// With PMCC at 3, POWER's last two counters are no part of the PMU.
bool Mmcr::detached(unsigned n) const {
  return chip_ == kPower && n >= 4 && field(registers_[kMmcr0], kPMCC, 2) == 3;
}

bool Mmcr::frozen_in_level(const Event& event) const {
  if (event.level == Level::kUser) {
    return control(kFCP) != (chip_ == kPower && control(kFCPC));
  }
  return control(event.level == Level::kKernel ? kFCS : kFCH);
}

// Each counter has nine bits, from the top: S, P0, P1, M1, M0, WAIT, H and two more.
bool Mmcr::frozen_by_mmcr2(unsigned n, const Event& event) const {
  const unsigned own = field(registers_[kMmcr2], 55 - 9 * n, 9);
  const unsigned level = event.level == Level::kKernel ? 8 : event.level == Level::kUser ? 7 : 2;
  return bit(own, level) || bit(own, event.marked ? 5 : 4);
}

bool Mmcr::frozen(unsigned n, const Event& event) const {
  if (detached(n)) {
    return false;
  }
  return control(kFC) || frozen_in_level(event) || frozen_by_mark(registers_[kMmcr0], event) ||
         (n != 0 && control(kTrigger)) ||
         (chip_ == k970 && bit(registers_[kMmcra], n < 4 ? 30 : 29)) ||
         (chip_ == kPower && (control(n < 4 ? kFC14 : kFC56) || frozen_by_mmcr2(n, event)));
}

void Mmcr::count(const Event& event) {
  add_up(event);
  react(control(kTBEE) && time_base_signals(event), true);
}

// ---- Conditions and the interrupt

void Mmcr::set_control(unsigned place, bool set) {
  registers_[kMmcr0] = (registers_[kMmcr0] & ~(uint64_t{1} << place)) | uint64_t{set} << place;
}

void Mmcr::react(bool time_base_event, bool running) {
  bool condition = false;
  for (unsigned n = 0; n < counters_; ++n) {
    condition |= negative(n) && !detached(n) && control(n == 0 ? kPMC1CE : kPMCjCE);
  }
  // An event is over by the time that it has ended the trigger. A condition lasts.
  if (control(kFCECE) && (condition || (time_base_event && !control(kTrigger)))) {
    froze.reach(!control(kFC));
    set_control(kFC, true);
  }
  if (control(kTrigger) && (negative(0) || condition || time_base_event)) {
    set_control(kTrigger, false);
    triggered.reach();
  }
  if (!control(kPMAE) || !(condition || time_base_event)) {
    return;
  }
  (!running ? alerted_on_resuming : condition ? alerted : time_base_alerted).reach();
  set_control(kPMAE, false);
  pending_ = true;
  if (chip_ >= k970) {
    set_control(kPMAO, true);
  }
  if (running) {
    sample();
  }
}

void Mmcr::sample() {
  registers_[kSiar] = pc & implemented(kSiar);
  const bool user = latest.level == Level::kUser;
  const bool hypervisor = latest.level == Level::kHypervisor;
  if (chip_ == kPower) {  // Bit 22 says that SIAR is valid.
    registers_[kSier] = (user ? 1U << 25 : 0) | (hypervisor ? 1U << 24 : 0) | 1U << 22;
  } else if (chip_ == k970) {
    registers_[kMmcra] &= ~(uint64_t{3} << 27);
    registers_[kMmcra] |= (hypervisor ? 1U << 28 : 0) | (user ? 1U << 27 : 0);
  }
}

bool Mmcr::interrupting() const {
  return chip_ == kPower ? control(kPMAO) && !control(kEBE) : pending_;
}

// ---- Access

unsigned Mmcr::number_of(unsigned name) const { return kNumbers[chip_][name]; }

unsigned Mmcr::alias_refusal(unsigned name, const Access& access) const {
  const bool writable = name >= kPmc1 || name == kMmcr0 || name == kMmcr2 || name == kMmcra;
  const unsigned pmcc = field(registers_[kMmcr0], kPMCC, 2);
  if (chip_ != kPower || !access.user || pmcc == 0) {
    const bool may_write = chip_ == kPower && !access.user && writable;
    return access.write && !may_write ? VPMU_PPC_ILLEGAL : 0;
  }
  const bool hidden = pmcc == 1 || name == kMmcr1 || (name >= kPmc1 && detached(name - kPmc1));
  return hidden || (access.write && !writable) ? VPMU_PPC_UNAVAILABLE : 0;
}

uint64_t Mmcr::implemented(unsigned name) const {
  if (chip_ >= k970) {
    return name == kMmcr0 ? UINT32_MAX : UINT64_MAX << (name == kMmcr2 ? 10 : 0);
  }
  const unsigned lowest = name == kMmcr1   ? selector_of(counters_ - 1).lowest
                          : name == kMmcr2 ? 31
                                           : 0;
  return UINT32_MAX << lowest;
}

uint64_t Mmcr::visible_to_user(unsigned name) const {
  return chip_ != kPower  ? UINT64_MAX
         : name == kMmcr0 ? 1U << kFC | 1U << kPMAE | 1U << kPMAO
         : name == kMmcr2 ? 0x4020100804020000
         : name == kSier  ? (1U << 23) - 1
                          : UINT64_MAX;
}

void Mmcr::write(unsigned name, uint64_t value) {
  if (name >= kPmc1) {
    set_counter(name - kPmc1, value);
  } else {
    registers_[name] = value & implemented(name);
  }
  if (chip_ == k970 && !control(kPMAO)) {
    pending_ = false;
  }
  react(false, true);
}

Outcome Mmcr::access(Access& access) {
  unsigned name = 0;
  const auto is_named = [&] {
    return number_of(name) != 0 && number_of(name) == (access.number | kAlias);
  };
  while (!is_named()) {
    if (++name == kPmc1 + counters_) {
      return {VPMU_PPC_NOT_PMU};
    }
  }
  const unsigned refusal = (access.number & kAlias) == 0 ? alias_refusal(name, access)
                           : access.user                 ? VPMU_PPC_PRIVILEGED
                                                         : 0;
  if (refusal != 0) {
    return {refusal};
  }

  const uint64_t visible = access.user ? visible_to_user(name) : UINT64_MAX;
  const uint64_t held = name >= kPmc1 ? counter(name - kPmc1) : registers_[name];
  if (access.write) {
    user_write.reach(access.user);
    write(name, (held & ~visible) | (access.operands[0] & visible));
    return {};
  }
  access.operands[0] = held & visible;
  return {0, name != kMmcr1 && name != kMmcr2 && name != kSdar};
}

}  // namespace property::reference
