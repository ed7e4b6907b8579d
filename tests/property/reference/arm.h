// SPDX-License-Identifier: MIT
// PMUv2 and PMUv3, with the choices that docs/using/limits.md lists.
#pragma once

#include <optional>

#include "pmu.h"

namespace property::reference {

class Arm final : public Pmu {
 public:
  enum Version { kV2, kV3, kV3p1, kV3p4, kV3p5 };

  struct Core {
    Version version;
    bool el3;
    bool aarch32;
    uint32_t identity;  // The upper half of PMCR.
    uint64_t pmmir;
    std::array<uint64_t, 2> pmceid;
  };

  enum Form : unsigned { kMrs, kMrc, kMrrc };

  // A hexadecimal digit each for op1, CRn, CRm and op2. In AArch32 there is no op1.
  enum Number : unsigned {
    kPmcr = 0x39c0,
    kPmcntenset,
    kPmcntenclr,
    kPmovsclr,
    kPmswinc,
    kPmselr,
    kPmceid0,
    kPmceid1,
    kPmccntr = 0x39d0,
    kPmxevtyper,
    kPmxevcntr,
    kPmuserenr = 0x39e0,
    kPmintenset = 0x09e1,
    kPmintenclr,
    kPmovsset = 0x39e3,
    kPmceid2 = 0x39e4,
    kPmceid3,
    kPmmir = 0x09e6,
    kPmevcntr0 = 0x3e80,
    kPmevtyper0 = 0x3ec0,
  };

  static constexpr unsigned kCycleCounter = 31;
  static constexpr unsigned kSoftwareIncrement = 0x00;
  static constexpr unsigned kCycles = 0x11;
  static constexpr unsigned kChain = 0x1e;

  Arm(const Core& core, unsigned counters) : core_(core), counters_(counters) {}

  std::unique_ptr<Pmu> clone() const override { return std::make_unique<Arm>(*this); }
  void reset() override { state_ = {}; }
  Outcome access(Access& access) override;
  void count(const Event& event) override;
  bool interrupting() const override;
  uint32_t present() const override { return ((1U << counters_) - 1) | 1U << kCycleCounter; }
  uint64_t counter(unsigned n) const override { return state_.counts[n]; }
  void set_counter(unsigned n, uint64_t value) override;
  unsigned busy() const override;

  // For an event that reaches only counter `n`. Returns whether that counts it.
  bool count_on(unsigned n, const Event& event);
  uint32_t overflowed() const { return state_.overflowed; }

  // PMXEVCNTR, PMXEVTYPER and PMCCNTR are found as PMEVCNTR<n> and PMEVTYPER<n>.
  struct Register {
    Number name;
    unsigned n = 0;
    bool exists = true;
  };

  // Nothing, if the encoding is not the PMU's.
  std::optional<Register> find(const Access& access) const;

 private:
  struct State {
    uint32_t pmcr = 0;
    uint32_t enabled = 0;
    uint32_t overflowed = 0;
    uint32_t interrupts = 0;
    uint32_t selected = 0;
    uint32_t user_enable = 0;
    unsigned prescaler = 0;
    std::array<uint32_t, 32> types{};
    std::array<uint64_t, 32> counts{};
  };

  std::optional<Register> find_named(unsigned number, bool aarch32) const;
  unsigned refusal(const Register& reg, const Access& access) const;
  uint64_t read(const Register& reg) const;
  void write(const Register& reg, uint64_t value, Level level);
  void write_pmcr(uint64_t value);
  uint32_t pmcr() const;
  uint32_t type_bits(unsigned n) const;
  uint64_t common_events(unsigned half) const;

  bool offers(unsigned event) const;
  bool divides() const;
  unsigned event_of(unsigned n) const;
  bool counts(unsigned n, unsigned event) const;
  bool filter_passes(unsigned n, Level level) const;
  bool increment(unsigned n);
  void increment_chain(unsigned n);

  Core core_;
  unsigned counters_;
  State state_;
};

}  // namespace property::reference
