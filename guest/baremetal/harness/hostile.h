// SPDX-License-Identifier: MIT
// What a hostile check did, under the names by which the host judges it.
#pragma once

#include "harness/check.h"

namespace guest {

struct Hostility {
  uint64_t accesses, done_in_kernel, done_in_user, interrupts;
  uint64_t uncleared;  // Interrupts that were ended with their cause in place.
  uint64_t bouts;
  uint64_t error;  // The sum of every count's distance from the truth.

  void count_access(bool in_user_mode, bool done) {
    ++accesses;
    (in_user_mode ? done_in_user : done_in_kernel) += done;
  }

  void expect_count(uint64_t got, uint64_t want, int line = __builtin_LINE()) {
    expect(got, want, line);
    error += got > want ? got - want : want - got;
  }

  void report_all() const {
    report("accesses", accesses);
    report("done_in_kernel", done_in_kernel);
    report("done_in_user", done_in_user);
    report("interrupts", interrupts);
    report("uncleared", uncleared);
    report("bouts", bouts);
    report("error", error);
  }
};

}  // namespace guest
