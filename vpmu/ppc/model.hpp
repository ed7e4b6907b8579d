// SPDX-License-Identifier: MIT
// How one CPU's PMU is described. models.hpp has the descriptions.
#pragma once

#include "ppc/layout.hpp"
#include "vpmu/vpmu.h"

namespace vpmu::ppc {

// Snapshots hold the registers in this order.
enum Register : uint8_t {
  kMmcr0,
  kMmcr1,
  kMmcr2,
  kMmcra,
  kSiar,
  kSdar,
  kSier,
  kPmgc0,
  kPmlca,
  kPmlcb = kPmlca + 4,
  kControlRegisters = kPmlcb + 4,
  kPmc = kControlRegisters,
};

// A register's privileged number has this bit set. Its alias for user mode has it clear.
inline constexpr unsigned kPrivileged = 0x10;

// Registers with consecutive numbers.
struct RegisterRun {
  uint16_t number;
  unsigned first;
  uint64_t kept = ones(32);  // The bits that keep what is written.
  uint8_t count = 1;
};

struct SelectField {
  Register in;
  Field field;
};

// A selector that the bank can serve, and the counters on which it has that meaning.
struct EventCode {
  uint8_t selector;
  uint8_t counters;
  uint8_t event;
};

template <class T>
class List {
 public:
  template <size_t kSize>
  constexpr List(const T (&items)[kSize]) : begin_(items), end_(items + kSize) {}

  constexpr const T* begin() const { return begin_; }
  constexpr const T* end() const { return end_; }

 private:
  const T* begin_;
  const T* end_;
};

// Each family has its own way to freeze, select and interrupt.
enum class Family : uint8_t { kClassic, k970, kPower, kE500 };

struct Model : vpmu_ppc_model {
  uint8_t id;  // For snapshots, so it never changes.
  Family family;
  List<uint16_t> versions;  // The high halves of its PVRs.
  List<RegisterRun> registers;
  List<SelectField> selects;
  List<EventCode> events;
};

// A register as an instruction names it.
struct Target {
  unsigned name;  // A Register, plus the counter where there is one for each.
  uint64_t kept;
};

// `kept` is 0 if the model has no such register.
constexpr Target find_register(const Model& model, unsigned number) {
  for (const RegisterRun& run : model.registers) {
    if (const unsigned index = (number | kPrivileged) - run.number; index < run.count) {
      return {run.first + index, run.kept};
    }
  }
  return {};
}

// 0 if the model has no such register.
constexpr uint64_t kept_bits(const Model& model, unsigned name) {
  for (const RegisterRun& run : model.registers) {
    if (name - run.first < run.count) {
      return run.kept;
    }
  }
  return 0;
}

}  // namespace vpmu::ppc
