// SPDX-License-Identifier: MIT
// Checks and their reports, in the format that ../baremetal/README.md describes.
#pragma once

#include "console.h"
#include "pmu.h"

struct check {
  const char* name;
  void (*run)(void);
  unsigned families;  // On others it is left out.
};

#define CHECK(function, families) \
  { #function, function, families }

struct group {
  const char* name;
  const struct check* checks;  // Ends with an entry of zeros.
  bool keeps_state;            // Otherwise each check starts from pmu_reset().
};

extern const struct group access_group, counting_group, cpus_group, host_group, hostile_group,
    hwpmc_group, interrupt_group, long_group, perfmon_group, registers_group, reset_group,
    time_base_group, witnessed_group;

// The hostile checks' random numbers, and the least accesses that they make.
extern uint32_t seed, wanted_accesses;

void run_check(const struct group* group, const struct check* check);

// Back to the state in which a check starts. `id` names the case, for the report of a mismatch.
void begin_case(number id);
void set_case(number id);

void compare(number got, number least, number most, unsigned line);
void compare_equal(number got, number want, unsigned line);
#define EXPECT_BETWEEN(got, least, most) compare(got, least, most, __LINE__)
#define EXPECT(got, want) compare_equal(got, want, __LINE__)

// Prints a figure for the host to judge.
void report(const char* name, number value);
void report_for_counter(const char* name, unsigned n, number value);

// For a counter of time-base transitions that ran for nearly all of the time since `start`.
void expect_transitions(number got, unsigned selector, uint32_t start);

// Turns of glide() in which the slowest bit of the slowest time base rises several times.
enum { TRANSITION_TURNS = 100000 };
