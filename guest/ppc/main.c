// SPDX-License-Identifier: MIT
// Runs the groups and checks that each line from the serial port names, in that order.
#include "boards/board.h"
#include "check.h"

static const struct group* const groups[] = {
    &reset_group,  &registers_group, &counting_group, &interrupt_group, &time_base_group,
    &access_group, &hwpmc_group,     &perfmon_group,  &long_group,      &hostile_group,
    &cpus_group,   &host_group,      &witnessed_group};

// Returns what follows `prefix` in `text`, or a text that nothing matches.
static const char* after(const char* text, const char* prefix) {
  while (*prefix != '\0') {
    if (*text++ != *prefix++) {
      return " ";
    }
  }
  return text;
}

// Runs GROUP or GROUP.CHECK, and says whether this CPU has such a thing.
static bool run_named(const char* name) {
  bool found = false;
  for (unsigned i = 0; i < LENGTH(groups); ++i) {
    const char* rest = after(name, groups[i]->name);
    for (const struct check* check = groups[i]->checks; check->families != 0; ++check) {
      if (is(check->families) && (*rest == '\0' || *after(after(rest, "."), check->name) == '\0')) {
        run_check(groups[i], check);
        found = true;
      }
    }
  }
  return found;
}

// Takes a decimal number that fits, and says whether `digits` is one.
static bool set(uint32_t* setting, const char* digits) {
  uint64_t value = 0;
  do {
    value = value * 10 + (*digits - '0');
    if (*digits < '0' || *digits > '9' || value > UINT32_MAX) {
      return false;
    }
  } while (*++digits != '\0');
  *setting = value;
  return true;
}

static bool obey(const char* text) {
  return set(&seed, after(text, "seed=")) || set(&wanted_accesses, after(text, "accesses=")) ||
         run_named(text);
}

static void obey_line(void) {
  bool begun = false;
  char name[48];
  char separator;
  do {
    separator = read_word(name, sizeof name);
    if (name[0] != '\0') {
      print("%s", begun ? "" : "begin 1\n");
      begun = true;
      if (!obey(name)) {
        print("error no such setting, group or check on this CPU: %s\n", name);
      }
    }
  } while (separator == ' ');
  print("%s", begun ? "end\n" : "");
}

// Called by entry.S.
void guest_main(void) {
  board_init();
  if (!choose_model()) {
    fatal("unknown PVR", read(SPR_PVR));
  }
  on_pmu_interrupt = listen;
  print("ready\n");
  for (;;) {
    obey_line();
  }
}
