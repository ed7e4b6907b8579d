// SPDX-License-Identifier: MIT
#pragma once

#include "core/bank.hpp"
#include "core/reload.hpp"

namespace vpmu {

// 64-bit counters, each of which is either in memory or loaded on a slot. Which are loaded, and
// where, is the owner's choice. The owner takes overflows before it reads, writes or unloads.
template <CounterBank Bank, unsigned kSize>
class CounterFile {
 public:
  Mask loaded() const { return loaded_; }
  Mask slots() const { return slots_; }
  unsigned slot(unsigned index) const { return counters_[index].slot; }
  Config config(unsigned index) const { return counters_[index].config; }

  uint64_t read(Bank& bank, unsigned index) const {
    const Counter& counter = counters_[index];
    return has(loaded_, index) ? reload::join(counter.value, bank.read(counter.slot), Bank::kWidth)
                               : counter.value;
  }

  void write(Bank& bank, unsigned index, uint64_t value) {
    Counter& counter = counters_[index];
    counter.value = value;
    if (has(loaded_, index)) {
      bank.write(counter.slot, reload::physical(value, Bank::kWidth));
    }
  }

  // Returns false, and leaves the slot as it was, if the counter has to move to count this.
  [[nodiscard]] bool configure(Bank& bank, unsigned index, Config config) {
    Counter& counter = counters_[index];
    counter.config = config;
    if (!has(loaded_, index)) {
      return true;
    }
    if (!has(bank.slots_for(index, config), counter.slot)) {
      return false;
    }
    bank.configure(counter.slot, config);
    return true;
  }

  void set_wrap_bits(unsigned index, unsigned bits) {
    counters_[index].wrap_bits = static_cast<uint8_t>(bits);
  }

  // Counts in software, on a counter that is not loaded. Returns how often it overflowed.
  uint64_t add(unsigned index, uint64_t events) {
    Counter& counter = counters_[index];
    return reload::advance(counter.value, events, counter.wrap_bits);
  }

  // The slot is stopped, and stays so until the owner starts it.
  void load(Bank& bank, unsigned index, unsigned slot) {
    Counter& counter = counters_[index];
    counter.slot = static_cast<uint8_t>(slot);
    bank.load(slot, counter.config, reload::physical(counter.value, Bank::kWidth));
    loaded_ |= bit(index);
    slots_ |= bit(slot);
  }

  void unload(Bank& bank, unsigned index) {
    Counter& counter = counters_[index];
    bank.stop(bit(counter.slot));
    counter.value = reload::join(counter.value, bank.read(counter.slot), Bank::kWidth);
    loaded_ &= ~bit(index);
    slots_ &= ~bit(counter.slot);
  }

  bool overflow_pending(Bank& bank) const {
    return slots_ != 0 && (bank.overflowed() & slots_) != 0;
  }

  // Carries the slots' overflows into memory. Returns the counters that overflowed in turn.
  Mask take_overflows(Bank& bank) {
    const Mask pending = bank.overflowed() & slots_;
    bank.acknowledge(pending);
    Mask overflowed = 0;
    for (const unsigned index : Each{loaded_}) {
      Counter& counter = counters_[index];
      if (has(pending, counter.slot)) {
        counter.value = reload::brink(counter.value, Bank::kWidth);
        overflowed = with(overflowed, index, add(index, 1) != 0);
        // A slot with more bits than kWidth overflows again only once those are rewritten.
        write(bank, index, read(bank, index));
      }
    }
    return overflowed;
  }

 private:
  struct Counter {
    uint64_t value = 0;  // While loaded, the low kWidth bits are stale.
    Config config = 0;
    uint8_t slot = 0;
    uint8_t wrap_bits = 64;
  };

  Counter counters_[kSize];
  Mask loaded_ = 0;
  Mask slots_ = 0;
};

}  // namespace vpmu
