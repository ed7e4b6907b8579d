// SPDX-License-Identifier: MIT
#include "arm.h"

#include "../milestone.h"

namespace property::reference {
namespace {

enum PmcrBit : unsigned { kE, kP, kC, kD, kX, kDP, kLC, kLP };
enum TypeBit : unsigned { kM = 26, kNSH, kNSU, kNSK, kNotUser, kNotKernel };
enum UserBit : unsigned { kEN, kSW, kCR, kER };

constexpr uint32_t flag(unsigned place, bool set = true) { return set ? 1U << place : 0; }

Milestone short_overflow("a counter overflows at 32 bits");
Milestone long_overflow("a counter overflows at 64 bits");
Milestone silent_carry("a 64-bit counter passes 32 bits without an overflow");
Milestone chained("CHAIN counts");
Milestone divided("the divided cycle counter counts");
Milestone software("a software increment counts");
Milestone user_access("PMUSERENR lets user mode in");

}  // namespace

// ---- Counting

bool Arm::offers(unsigned event) const {
  if (event != kChain) {
    return assignment.allows(event);
  }
  const bool denied = assignment.policy.filter == VPMU_FILTER_DENY && assignment.lists(event);
  return !denied && !assignment.direct;
}

bool Arm::divides() const { return bit(pmcr(), kD) && !bit(pmcr(), kLC); }

unsigned Arm::event_of(unsigned n) const {
  return n == kCycleCounter ? kCycles : field(state_.types[n], 0, 16);
}

bool Arm::counts(unsigned n, unsigned event) const {
  return bit(state_.enabled, n) && event_of(n) == event && bit(state_.pmcr, kE) &&
         !assignment.stopped && offers(event);
}

// The guest is Non-secure.
bool Arm::filter_passes(unsigned n, Level level) const {
  const uint32_t type = state_.types[n];
  return (level == Level::kUser && bit(type, kNotUser) == bit(type, kNSU)) ||
         (level == Level::kKernel && bit(type, kNotKernel) == bit(type, kNSK));
}

// Returns whether it overflowed at 32 bits, which is what CHAIN counts.
bool Arm::increment(unsigned n) {
  set_counter(n, state_.counts[n] + 1);
  if (static_cast<uint32_t>(state_.counts[n]) != 0) {
    return false;
  }
  const bool is_long = bit(pmcr(), n == kCycleCounter ? kLC : kLP);
  const bool overflows = !is_long || state_.counts[n] == 0;
  state_.overflowed |= flag(n, overflows);
  (!is_long ? short_overflow : overflows ? long_overflow : silent_carry).reach();
  return !is_long;
}

void Arm::increment_chain(unsigned n) {
  if (increment(n) && n % 2 == 0 && counts(n + 1, kChain)) {
    increment(n + 1);
    chained.reach();
  }
}

bool Arm::count_on(unsigned n, const Event& event) {
  if (!counts(n, event.number) || !filter_passes(n, event.level)) {
    return false;
  }
  if (n != kCycleCounter) {
    increment_chain(n);
    return true;
  }
  const unsigned prescaler = divides() ? (state_.prescaler + 1) % 64 : 0;
  if (prescaler == 0) {
    increment(kCycleCounter);
    divided.reach(divides());
  }
  state_.prescaler = prescaler;
  return true;
}

void Arm::count(const Event& event) {
  for (unsigned n = 0; n < counters_; ++n) {
    count_on(n, event);
  }
  count_on(kCycleCounter, event);
}

void Arm::set_counter(unsigned n, uint64_t value) {
  const bool wide = core_.version >= (n == kCycleCounter ? kV3 : kV3p5);
  state_.counts[n] = wide ? value : static_cast<uint32_t>(value);
  if (n == kCycleCounter) {
    state_.prescaler = 0;
  }
}

bool Arm::interrupting() const {
  return bit(state_.pmcr, kE) && (state_.overflowed & state_.interrupts) != 0;
}

unsigned Arm::busy() const {
  unsigned busy = 0;
  for (unsigned n = 0; n < counters_; ++n) {
    const unsigned event = event_of(n);
    const bool in_memory = event == kSoftwareIncrement || event == kChain;
    busy += bit(state_.enabled, n) && !in_memory && offers(event) ? 1 : 0;
  }
  return busy;
}

// ---- Which register, and who may reach it

std::optional<Arm::Register> Arm::find_named(unsigned number, bool aarch32) const {
  const unsigned n = state_.selected;
  const auto is = [&](Number name) { return number == (aarch32 ? name & 0xfff : name); };
  if (is(kPmccntr)) {
    return Register{kPmevcntr0, kCycleCounter};
  }
  if (is(kPmxevcntr)) {
    return Register{kPmevcntr0, n, n < counters_};
  }
  if (is(kPmxevtyper)) {
    return Register{kPmevtyper0, n, bit(present(), n)};
  }
  if (is(kPmmir)) {
    return Register{kPmmir, 0, core_.version >= kV3p4};
  }
  if (aarch32 && (is(kPmceid2) || is(kPmceid3))) {
    return Register{is(kPmceid2) ? kPmceid2 : kPmceid3, 0, core_.version >= kV3p1};
  }
  for (const Number name : {kPmcr, kPmcntenset, kPmcntenclr, kPmovsclr, kPmswinc, kPmselr, kPmceid0,
                            kPmceid1, kPmuserenr, kPmintenset, kPmintenclr, kPmovsset}) {
    if (is(name)) {
      return Register{name};
    }
  }
  return {};
}

std::optional<Arm::Register> Arm::find(const Access& access) const {
  const bool v3 = core_.version >= kV3;
  if (access.form == kMrrc) {
    return access.number == 0x0090 ? std::optional(Register{kPmevcntr0, kCycleCounter, v3})
                                   : std::nullopt;
  }
  const unsigned crm = field(access.number, 4, 4);
  if (access.number >> 8 != (access.form == kMrs ? 0x3e : 0x0e) || crm < 8) {
    return find_named(access.number, access.form == kMrc);
  }
  const unsigned n = crm % 4 * 8 + field(access.number, 0, 3);
  return crm < 12 ? Register{kPmevcntr0, n, v3 && n < counters_}
                  : Register{kPmevtyper0, n, v3 && bit(present(), n)};
}

unsigned Arm::refusal(const Register& reg, const Access& access) const {
  const Number name = reg.name;
  const bool read_only = name == kPmceid0 || name == kPmceid1 || name == kPmceid2 ||
                         name == kPmceid3 || name == kPmmir;
  if (!reg.exists || (access.write ? read_only : name == kPmswinc)) {
    return VPMU_ARM_UNDEFINED;
  }
  if (!access.user) {
    return 0;
  }
  if (name == kPmuserenr) {
    return access.write ? VPMU_ARM_UNDEFINED : 0;
  }
  if (name == kPmintenset || name == kPmintenclr || name == kPmmir) {
    return VPMU_ARM_UNDEFINED;
  }
  const bool reads_count = name == kPmevcntr0 && !access.write;
  const uint32_t keys = flag(kEN) | flag(kSW, name == kPmswinc) |
                        flag(kCR, reads_count && reg.n == kCycleCounter) |
                        flag(kER, name == kPmselr || (reads_count && reg.n != kCycleCounter));
  user_access.reach((state_.user_enable & keys) != 0);
  return (state_.user_enable & keys) != 0 ? 0 : VPMU_ARM_FORBIDDEN;
}

Outcome Arm::access(Access& access) {
  const std::optional<Register> reg = find(access);
  if (!reg) {
    return {VPMU_ARM_NOT_PMU};
  }
  if (const unsigned refused = refusal(*reg, access); refused != 0) {
    return {refused};
  }
  uint64_t& operand = access.operands[0];
  const uint64_t reached = access.form == kMrc ? UINT32_MAX : UINT64_MAX;
  if (access.write) {
    const uint64_t rest = reg->name == kPmevcntr0 ? read(*reg) & ~reached : 0;
    write(*reg, rest | (operand & reached), access.user ? Level::kUser : Level::kKernel);
    return {};
  }
  operand = read(*reg) & reached;
  return {0, reg->name == kPmevcntr0 || reg->name == kPmovsset || reg->name == kPmovsclr};
}

// ---- The registers

uint32_t Arm::pmcr() const {
  return core_.identity | counters_ << 11 | state_.pmcr | flag(kLC, !core_.aarch32);
}

void Arm::write_pmcr(uint64_t value) {
  const bool divided_before = divides();
  state_.pmcr = value & (flag(kE) | flag(kD, core_.aarch32) | flag(kDP, core_.el3) |
                         flag(kLC, core_.version >= kV3) | flag(kLP, core_.version >= kV3p5));
  if (divides() != divided_before) {
    state_.prescaler = 0;
  }
  for (unsigned n = 0; bit(value, kP) && n < counters_; ++n) {
    set_counter(n, 0);
  }
  if (bit(value, kC)) {
    set_counter(kCycleCounter, 0);
  }
}

uint32_t Arm::type_bits(unsigned n) const {
  const uint32_t events = core_.version >= kV3p1 ? 0xffff : core_.version == kV3 ? 0x3ff : 0xff;
  return (n == kCycleCounter ? 0 : events) | flag(kNotKernel) | flag(kNotUser) | flag(kNSH) |
         flag(kNSK, core_.el3) | flag(kNSU, core_.el3) |
         flag(kM, core_.el3 && core_.version >= kV3);
}

// The low word lists events from 0, and the high word from 0x4000.
uint64_t Arm::common_events(unsigned half) const {
  uint64_t listed = 0;
  for (unsigned place = 0; place < (core_.version >= kV3p1 ? 64 : 32); ++place) {
    const unsigned event = (place < 32 ? 0 : 0x4000) + 32 * half + place % 32;
    const bool exists =
        bit(core_.pmceid.at(half), place) || event == kSoftwareIncrement || event == kChain;
    listed |= exists && offers(event) ? uint64_t{1} << place : 0;
  }
  return listed;
}

uint64_t Arm::read(const Register& reg) const {
  switch (reg.name) {
    case kPmcr:
      return pmcr();
    case kPmcntenset:
    case kPmcntenclr:
      return state_.enabled;
    case kPmovsset:
    case kPmovsclr:
      return state_.overflowed;
    case kPmintenset:
    case kPmintenclr:
      return state_.interrupts;
    case kPmselr:
      return state_.selected;
    case kPmuserenr:
      return state_.user_enable;
    case kPmceid0:
    case kPmceid1:
      return common_events(reg.name - kPmceid0);
    case kPmceid2:
    case kPmceid3:
      return common_events(reg.name - kPmceid2) >> 32;
    case kPmmir:
      return core_.pmmir;
    case kPmevtyper0:
      return state_.types[reg.n];
    default:
      return state_.counts[reg.n];
  }
}

void Arm::write(const Register& reg, uint64_t value, Level level) {
  const uint32_t named = value & present();
  const auto set_or_clear = [&](uint32_t& bits, Number setter) {
    bits = reg.name == setter ? bits | named : bits & ~named;
  };
  switch (reg.name) {
    case kPmcr:
      return write_pmcr(value);
    case kPmcntenset:
    case kPmcntenclr:
      return set_or_clear(state_.enabled, kPmcntenset);
    case kPmovsset:
    case kPmovsclr:
      return set_or_clear(state_.overflowed, kPmovsset);
    case kPmintenset:
    case kPmintenclr:
      return set_or_clear(state_.interrupts, kPmintenset);
    case kPmselr:
      state_.selected = value & 31;
      return;
    case kPmuserenr:
      state_.user_enable = value & (core_.version >= kV3 ? 0xf : flag(kEN));
      return;
    case kPmswinc:
      for (unsigned n = 0; n < counters_; ++n) {
        if (bit(named, n) && counts(n, kSoftwareIncrement) && filter_passes(n, level)) {
          increment_chain(n);
          software.reach();
        }
      }
      return;
    case kPmevtyper0:
      state_.types[reg.n] = value & type_bits(reg.n);
      return;
    default:
      return set_counter(reg.n, value);
  }
}

}  // namespace property::reference
