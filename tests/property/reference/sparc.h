// SPDX-License-Identifier: MIT
// PCR and PIC, and the sun4v calls, as docs/using/sparc.md describes them.
#pragma once

#include "pmu.h"

namespace property::reference {

class Sparc final : public Pmu {
 public:
  enum Chip { kUltra3, kNiagara1, kNiagara2 };

  // A call's `number` is its trap.
  enum Form : unsigned { kRegister, kCall };

  // What the vCPUs of one guest share.
  struct Domain {
    bool has_counters = true;
    bool registered = false;
  };

  static constexpr unsigned kPcr = 16;
  static constexpr unsigned kPic = 17;

  Sparc(Chip chip, Domain& domain) : chip_(chip), domain_(&domain) {}

  std::unique_ptr<Pmu> clone() const override { return std::make_unique<Sparc>(*this); }
  void reset() override { state_ = {}; }
  Outcome access(Access& access) override;
  void count(const Event& event) override;
  bool interrupting() const override { return state_.pending; }
  void take_interrupt() override { state_.pending = false; }
  uint32_t present() const override { return 3; }
  uint64_t counter(unsigned n) const override { return state_.counts.at(n); }
  void set_counter(unsigned n, uint64_t value) override { state_.counts.at(n) = value; }
  unsigned busy() const override;

 private:
  struct State {
    uint64_t pcr = 0;
    std::array<uint32_t, 2> counts{};
    bool pending = false;
  };

  using Outs = std::array<uint64_t, 6>;

  unsigned event_of(unsigned n) const;
  uint64_t overflow_flag(unsigned n) const;
  bool traps(unsigned n) const;
  void increment(unsigned n);
  void write_pcr(uint64_t value);

  Outcome call(unsigned trap, Outs& outs);
  uint64_t version_call(Outs& outs);
  uint64_t register_call(Outs& outs);

  Chip chip_;
  Domain* domain_;
  State state_;
};

}  // namespace property::reference
