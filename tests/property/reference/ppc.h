// SPDX-License-Identifier: MIT
// The PowerPC PMUs, as docs/using/powerpc.md describes them. ppc.cpp has those with MMCR0, and
// e500.cpp the embedded ones.
#pragma once

#include "pmu.h"

namespace property::reference {

// Counters of 32 bits, which have overflowed while they are negative.
class PowerPc : public Pmu {
 public:
  // A register's alias for user mode has a number that is lower by this much.
  static constexpr unsigned kAlias = 16;

  explicit PowerPc(unsigned counters) : counters_(counters) {}

  uint32_t present() const override { return (1U << counters_) - 1; }
  uint64_t counter(unsigned n) const override { return counts_.at(n); }
  void set_counter(unsigned n, uint64_t value) override { counts_.at(n) = value; }

  unsigned busy() const override {
    unsigned busy = 0;
    for (unsigned n = 0; n < counters_; ++n) {
      busy += event_of(n) != VPMU_EVENT_NONE && assignment.allows(event_of(n)) ? 1 : 0;
    }
    return busy;
  }

 protected:
  virtual unsigned event_of(unsigned n) const = 0;
  virtual bool frozen(unsigned n, const Event& event) const = 0;
  virtual unsigned time_base_bit() const = 0;

  bool negative(unsigned n) const { return bit(counts_[n], 31); }

  bool time_base_rose(const Event& event) const {
    return bit(event.time_base, time_base_bit()) && !bit(event.time_base - 1, time_base_bit());
  }

  // What keeps the time base from being counted keeps it from signalling too.
  bool time_base_signals(const Event& event) const {
    return time_base_rose(event) && !assignment.stopped && assignment.allows(VPMU_EVENT_TIME_BASE);
  }

  // All of an instruction's events count before any of them has an effect.
  void add_up(const Event& event) {
    const unsigned happened[] = {0, event.cycles, 1, time_base_rose(event) ? 1U : 0U};
    for (unsigned n = 0; n < counters_ && !assignment.stopped; ++n) {
      const unsigned selected = event_of(n);
      if (happened[selected] != 0 && !frozen(n, event) && assignment.allows(selected)) {
        counts_[n] += happened[selected];
      }
    }
  }

  // Bits 30 to 27 of MMCR0 and of PMLCa freeze in the kernel, in user mode, marked and unmarked.
  static bool frozen_by_mark(uint64_t control, const Event& event) {
    return bit(control, event.marked ? 28 : 27);
  }

  unsigned counters_;
  std::array<uint32_t, 8> counts_{};
};

class Mmcr final : public PowerPc {
 public:
  enum Chip { k750, k7400, k7450, k970, kPower };

  // The PMCs follow kPmc1.
  enum Name : unsigned { kMmcr0, kMmcr1, kMmcr2, kMmcra, kSiar, kSdar, kSier, kPmc1 };

  explicit Mmcr(Chip chip);

  std::unique_ptr<Pmu> clone() const override { return std::make_unique<Mmcr>(*this); }
  void reset() override;
  Outcome access(Access& access) override;
  void count(const Event& event) override;
  bool interrupting() const override;
  void take_interrupt() override { pending_ = false; }
  void resume() override { react(false, false); }

  // The privileged SPR, or 0 if the chip has no such register.
  unsigned number_of(unsigned name) const;

  // Where a counter's event is selected. POWER's last two have a width of 0.
  struct Selector {
    Name in;
    unsigned lowest;
    unsigned width;
  };
  Selector selector_of(unsigned n) const;

 private:
  unsigned event_of(unsigned n) const override;
  bool frozen(unsigned n, const Event& event) const override;
  unsigned time_base_bit() const override;

  unsigned power_event(unsigned n, unsigned selector) const;
  bool frozen_in_level(const Event& event) const;
  bool frozen_by_mmcr2(unsigned n, const Event& event) const;
  bool detached(unsigned n) const;
  bool control(unsigned place) const { return bit(registers_[kMmcr0], place); }
  void set_control(unsigned place, bool set);
  void react(bool time_base_event, bool running);
  void sample();

  uint64_t implemented(unsigned name) const;
  uint64_t visible_to_user(unsigned name) const;
  unsigned alias_refusal(unsigned name, const Access& access) const;
  void write(unsigned name, uint64_t value);

  Chip chip_;
  std::array<uint64_t, kPmc1> registers_{};
  bool pending_ = false;
};

class E500 final : public PowerPc {
 public:
  // Each but the last is the first of four.
  enum Number : unsigned { kPmc = 16, kPmlca = 144, kPmlcb = 272, kPmgc0 = 400 };

  enum Core { kV1, kV2, kMc };

  explicit E500(Core core) : PowerPc(4), core_(core) {}

  std::unique_ptr<Pmu> clone() const override { return std::make_unique<E500>(*this); }
  void reset() override;
  Outcome access(Access& access) override;
  void count(const Event& event) override;
  bool interrupting() const override;
  void take_interrupt() override { time_base_event_ = false; }
  void resume() override { react(false); }

 private:
  unsigned event_of(unsigned n) const override;
  bool frozen(unsigned n, const Event& event) const override;
  unsigned time_base_bit() const override;

  bool condition() const;
  void react(bool time_base_event);
  uint32_t* find(unsigned number);
  uint32_t implemented(unsigned number) const;

  Core core_;
  uint32_t global_ = 0;
  std::array<uint32_t, 4> local_a_{};
  std::array<uint32_t, 4> local_b_{};
  bool time_base_event_ = false;
};

}  // namespace property::reference
