/* SPDX-License-Identifier: MIT */
/* Checks and their reports, in the lines that guest/baremetal/README.md describes. */
#ifndef CHECK_H
#define CHECK_H

#include <stdint.h>

struct check {
  const char* name;
  void (*run)(void);
};

/* Each ends with an empty entry. */
extern const struct check service_checks[], counting_checks[], overflow_checks[], oprofile_checks[],
    access_checks[], unassigned_checks[], absent_checks[], migration_checks[], hostile_checks[];

/* The hostile check's random numbers, and the least accesses that it makes. */
extern uint64_t seed, wanted_accesses;

void print(const char* text);
void run_check(const char* group, const struct check* check);

/* Prints a figure for the host to judge. */
void report(const char* name, uint64_t value);

/* Prints why the guest can't go on, and stops. */
_Noreturn void fail_run(const char* reason);

void compare(uint64_t got, uint64_t least, uint64_t most, unsigned line);
void compare_equal(uint64_t got, uint64_t want, unsigned line);
#define EXPECT_BETWEEN(got, least, most) compare(got, least, most, __LINE__)
#define EXPECT(got, want) compare_equal(got, want, __LINE__)

#endif
