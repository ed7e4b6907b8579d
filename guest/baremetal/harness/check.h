// SPDX-License-Identifier: MIT
// Checks, and the words that run them. README.md describes the lines that they print.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "harness/print.h"

namespace guest {

// It fails if it compares nothing, unless it calls only_measures() and reports a figure.
struct Check {
  std::string_view name;
  void (*run)();
  unsigned needs = 0;  // On Arm, so many event counters. On PowerPC, one of these families, if any.
};

// What a group's checks find when they start.
enum class Start {
  kReset,      // Every PMU register is zero.
  kUntouched,  // Nothing has written to the PMU for them.
  kAnyMachine  // There may be no PMU at all.
};

// To define a Group or a Setting, outside any function, is to make its word known.
template <typename Word>
struct Known {
  Known() : next{first} { first = static_cast<const Word*>(this); }

  static inline const Word* first;
  const Word* next;
};

struct Group : Known<Group> {
  Group(std::string_view name, std::span<const Check> checks, Start start = Start::kReset)
      : name{name}, checks{checks}, start{start} {}

  std::string_view name;
  std::span<const Check> checks;
  Start start;
};

// NAME=N sets a number, and NAME alone a flag.
struct Setting : Known<Setting> {
  Setting(std::string_view name, uint64_t& number) : name{name}, number{&number} {}
  Setting(std::string_view name, bool& flag) : name{name}, flag{&flag} {}

  std::string_view name;
  uint64_t* number = nullptr;
  bool* flag = nullptr;
};

// The least that a hostile guest makes.
inline uint64_t wanted_accesses = 1;

// Names the case that a loop has reached, for the report of a mismatch.
void set_case(uint64_t id);

void expect_between(uint64_t got, uint64_t least, uint64_t most, int line = __builtin_LINE());

inline void expect(uint64_t got, uint64_t want, int line = __builtin_LINE()) {
  expect_between(got, want, want, line);
}

// For a check that goes on until its first mismatch.
bool has_failed();

// Prints a figure for the host to judge.
void report(std::string_view name, uint64_t value);
void report(std::string_view name, unsigned suffix, uint64_t value);

// Says that the running check has nothing to compare, since the host judges all of its figures.
void only_measures();

// For an architecture's main file. It calls the first once, before the others.
void learn_words();
void obey(std::string_view line);
void run_check(const Group& group, const Check& check);

// Each architecture supplies these. The first sets the machine up and calls run_check(), or
// returns false if this CPU has no such check.
bool prepare_and_run(const Group& group, const Check& check);
[[noreturn]] void halt();

// Ends the report with the reason why the guest can't go on.
template <typename... Parts>
[[noreturn]] void fail(Parts... parts) {
  print("error ", parts...);
  print("end");
  halt();
}

}  // namespace guest
