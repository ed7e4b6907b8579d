/* SPDX-License-Identifier: MIT */
#include "check.h"

#include "cpu.h"

static uint64_t compared;
static uint64_t mismatches;
static struct {
  uint64_t got;
  uint64_t want;
  unsigned line;
} first;

void print(const char* text) {
  for (; *text != '\0'; ++text) {
    fast_call(FAST_PUTCHAR, *text, 0);
  }
}

static void print_number(const char* label, uint64_t value, unsigned base) {
  char text[24];
  char* start = &text[sizeof(text) - 1];
  *start = '\0';
  do {
    *--start = "0123456789abcdef"[value % base];
    value /= base;
  } while (value != 0);
  print(label);
  print(start);
}

void report(const char* name, uint64_t value) {
  print("value ");
  print(name);
  print_number(" ", value, 10);
  print("\n");
}

void fail_run(const char* reason) {
  print("error ");
  print(reason);
  print("\nend\n");
  for (;;) {
  }
}

void compare(uint64_t got, uint64_t least, uint64_t most, unsigned line) {
  ++compared;
  if ((got < least || got > most) && mismatches++ == 0) {
    first.got = got;
    first.want = got < least ? least : most;
    first.line = line;
  }
}

void compare_equal(uint64_t got, uint64_t want, unsigned line) { compare(got, want, want, line); }

void run_check(const char* group, const struct check* check) {
  compared = mismatches = 0;
  check->run();
  EXPECT(take_fault(), 0);
  print("check ");
  print(group);
  print(".");
  print(check->name);
  if (mismatches == 0) {
    print_number(" pass compared=", compared - 1, 10);
  } else {
    print_number(" fail got=0x", first.got, 16);
    print_number(" want=0x", first.want, 16);
    print_number(" line=", first.line, 10);
    print_number(" times=", mismatches, 10);
  }
  print("\n");
}
