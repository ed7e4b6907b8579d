// SPDX-License-Identifier: MIT
#include "harness/check.h"

namespace guest {
namespace {

struct Mismatch {
  uint64_t got;
  uint64_t want;
  uint64_t case_id;
  int line;
};

// Of the check that is running. Two CPUs never run checks at the same time.
struct Tally {
  uint64_t case_id;
  uint64_t comparisons;
  uint64_t mismatches;
  uint64_t reports;
  bool only_measures;
  Mismatch first;
} tally;

}  // namespace

void run_check(const Group& group, const Check& check) {
  tally = {};
  check.run();
  if (tally.mismatches != 0) {
    const Mismatch& first = tally.first;
    print("check ", group.name, ".", check.name, " fail got=", Hex{first.got},
          " want=", Hex{first.want}, " case=", Hex{first.case_id}, " line=", first.line,
          " times=", tally.mismatches);
  } else if (tally.comparisons != 0) {
    print("check ", group.name, ".", check.name, " pass compared=", tally.comparisons);
  } else if (!tally.only_measures || tally.reports == 0) {
    print("check ", group.name, ".", check.name, " fail compared=0");
  }
}

void only_measures() { tally.only_measures = true; }

bool has_failed() { return tally.mismatches != 0; }

void set_case(uint64_t id) { tally.case_id = id; }

void expect_between(uint64_t got, uint64_t least, uint64_t most, int line) {
  ++tally.comparisons;
  if ((got < least || got > most) && tally.mismatches++ == 0) {
    tally.first = {got, got < least ? least : most, tally.case_id, line};
  }
}

void report(std::string_view name, uint64_t value) {
  ++tally.reports;
  print("value ", name, " ", value);
}

void report(std::string_view name, unsigned suffix, uint64_t value) {
  ++tally.reports;
  print("value ", name, suffix, " ", value);
}

}  // namespace guest
