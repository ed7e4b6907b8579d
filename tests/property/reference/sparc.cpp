// SPDX-License-Identifier: MIT
#include "sparc.h"

#include "../milestone.h"

namespace property::reference {
namespace {

enum PcrBit : unsigned { kPriv, kTraceSupervisor, kTraceUser };

enum Status : uint64_t { kEok, kEinval = 6, kEbadtrap, kEnoaccess = 10, kEnotsupported = 13 };

Milestone overflow("a half of PIC overflows");
Milestone silent_overflow("Niagara-2 overflows without a trap");
Milestone late_trap("a write of Niagara-2's PCR raises the interrupt");
Milestone setperf("setperf writes PCR");

}  // namespace

unsigned Sparc::event_of(unsigned n) const {
  if (chip_ == kUltra3) {
    const unsigned selector = field(state_.pcr, n == 0 ? 4 : 11, 6);
    return selector == 0   ? VPMU_EVENT_CYCLES
           : selector == 1 ? VPMU_EVENT_INSTRUCTIONS
                           : VPMU_EVENT_NONE;
  }
  const unsigned mask = field(state_.pcr, n == 0 ? 6 : 19, 8);
  const unsigned group = field(state_.pcr, n == 0 ? 14 : 27, 4);
  const bool instructions =
      chip_ == kNiagara1 ? n == 1 : group == 2 && (mask == 0xff || mask == 0xfd);
  return instructions ? VPMU_EVENT_INSTRUCTIONS : VPMU_EVENT_NONE;
}

uint64_t Sparc::overflow_flag(unsigned n) const {
  return chip_ == kUltra3 ? 0 : uint64_t{1} << (chip_ == kNiagara1 ? 8 + n : 18 + 13 * n);
}

// Niagara-2 interrupts when a half's flag and its trap-on-overflow bit are both set.
bool Sparc::traps(unsigned n) const {
  return chip_ == kNiagara2 && bit(state_.pcr, 4 + n) && (state_.pcr & overflow_flag(n)) != 0;
}

void Sparc::increment(unsigned n) {
  if (++state_.counts[n] == 0) {
    state_.pcr |= overflow_flag(n);
    const bool interrupts = chip_ != kNiagara2 || traps(n);
    state_.pending |= interrupts;
    (interrupts ? overflow : silent_overflow).reach();
  }
}

void Sparc::count(const Event& event) {
  const bool traced = (event.level == Level::kUser && bit(state_.pcr, kTraceUser)) ||
                      (event.level == Level::kKernel && bit(state_.pcr, kTraceSupervisor));
  for (unsigned n = 0; n < 2 && traced && !assignment.stopped; ++n) {
    const unsigned selected = event_of(n);
    if (selected != VPMU_EVENT_NONE && assignment.allows(selected)) {
      for (unsigned left = selected == VPMU_EVENT_CYCLES ? event.cycles : 1; left != 0; --left) {
        increment(n);
      }
    }
  }
}

unsigned Sparc::busy() const {
  const auto is_busy = [this](unsigned n) {
    return event_of(n) != VPMU_EVENT_NONE && assignment.allows(event_of(n)) ? 1 : 0;
  };
  return is_busy(0) + is_busy(1);
}

void Sparc::write_pcr(uint64_t value) {
  const bool trapped[] = {traps(0), traps(1)};
  const uint64_t before = state_.pcr;
  state_.pcr = value & (chip_ == kUltra3 ? 0x1fbf7 : chip_ == kNiagara1 ? 0x377 : 0xfffffff7);
  for (unsigned n = 0; n < 2 && chip_ == kNiagara2; ++n) {
    if (bit(value, 62 + n)) {  // Holds the flag as it is.
      state_.pcr = (state_.pcr & ~overflow_flag(n)) | (before & overflow_flag(n));
    }
    if (traps(n) && !trapped[n]) {
      state_.pending = true;
      late_trap.reach();
    }
  }
}

Outcome Sparc::access(Access& access) {
  if (access.form == kCall) {
    return call(access.number, access.operands);
  }
  if (access.number != kPcr && access.number != kPic) {
    return {VPMU_SPARC_NOT_PMU};
  }
  if (access.user && access.number == kPcr) {
    return {VPMU_SPARC_PRIVILEGED_OPCODE};
  }
  if (access.user && bit(state_.pcr, kPriv)) {
    return {VPMU_SPARC_PRIVILEGED_ACTION};
  }
  uint64_t& operand = access.operands[0];
  if (!access.write) {
    operand = access.number == kPcr ? state_.pcr : counter(1) << 32 | counter(0);
  } else if (access.number == kPcr) {
    write_pcr(operand);
  } else {
    set_counter(0, operand);
    set_counter(1, operand >> 32);
  }
  return {0, !access.write};
}

// ---- sun4v. The function is in %o5, and the status comes back in %o0.

Outcome Sparc::call(unsigned trap, Outs& outs) {
  const uint64_t function = outs[5];
  const bool about_version =
      trap == 0xff && (function == 0 || function == 3) && (outs[0] == 0x200 || outs[0] == 0x202);
  const bool about_register = trap == 0x80 && (function / 2 == 0x80 || function / 2 == 0x82);
  if (chip_ == kUltra3 || (!about_version && !about_register)) {
    return {VPMU_SPARC_NOT_PMU};
  }
  outs[0] = about_version ? version_call(outs) : register_call(outs);
  return {0, function == 0x104 && outs[0] == kEok};
}

uint64_t Sparc::version_call(Outs& outs) {
  if (outs[0] != (chip_ == kNiagara1 ? 0x200 : 0x202)) {
    return kEinval;
  }
  if (outs[5] == 3) {
    outs[1] = domain_->registered ? 1 : 0;
    outs[2] = 0;
    return kEok;
  }
  if (outs[1] > 1) {
    return kEnotsupported;
  }
  domain_->registered = outs[1] == 1;
  outs[1] = 0;
  return kEok;
}

uint64_t Sparc::register_call(Outs& outs) {
  const uint64_t getperf = chip_ == kNiagara1 ? 0x100 : 0x104;
  if (!domain_->registered || outs[5] - getperf > 1) {
    return kEbadtrap;
  }
  if (!domain_->has_counters) {
    return kEnoaccess;
  }
  if (outs[0] >= (chip_ == kNiagara1 ? 10 : 9)) {
    return kEinval;
  }
  if (chip_ == kNiagara1 || outs[0] != 0) {
    return kEnoaccess;
  }
  if (outs[5] == getperf) {
    outs[1] = state_.pcr;
  } else {
    write_pcr(outs[1]);
    setperf.reach();
  }
  return kEok;
}

}  // namespace property::reference
