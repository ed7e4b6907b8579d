// SPDX-License-Identifier: MIT
#include "check.h"

#include "platform/console.h"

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
  Mismatch first;
} tally;

}  // namespace

uint64_t wanted_switches;
uint64_t wanted_accesses = 1;
bool ignore_spsr;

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
  } else if (tally.reports == 0) {
    print("check ", group.name, ".", check.name, " fail compared=0");
  }
}

void set_case(uint64_t id) { tally.case_id = id; }

void expect_between(uint64_t got, uint64_t least, uint64_t most, int line) {
  ++tally.comparisons;
  if ((got < least || got > most) && tally.mismatches++ == 0) {
    tally.first = {got, got < least ? least : most, tally.case_id, line};
  }
}

void expect(const arch::Outcome& got, arch::Result want, int line) {
  // A wrong outcome shows its syndrome too, above the last hexadecimal digit.
  const uint64_t detail = got.result == want ? 0 : got.value << 4;
  expect(detail | static_cast<uint64_t>(got.result), static_cast<uint64_t>(want), line);
}

void report(std::string_view name, uint64_t value) {
  ++tally.reports;
  print("value ", name, " ", value);
}

}  // namespace guest
