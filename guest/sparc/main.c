/* SPDX-License-Identifier: MIT */
/* Runs the groups of checks that the command line names, after any settings, as NAME=N. */
#include "check.h"
#include "cpu.h"

#define IMPLEMENTATION_NIAGARA2 0x24

static const struct group {
  const char* name;
  const struct check* checks;
} groups[] = {
    {"services", service_checks},  {"counting", counting_checks},
    {"overflow", overflow_checks}, {"oprofile", oprofile_checks},
    {"access", access_checks},     {"unassigned", unassigned_checks},
    {"absent", absent_checks},     {"migration", migration_checks},
    {"hostile", hostile_checks},
};

static const struct setting {
  const char* name;
  uint64_t* value;
} settings[] = {{"seed=", &seed}, {"accesses=", &wanted_accesses}, {"ultra3=", &ultra3}};

/* Returns what follows `prefix` in `text`, or 0. */
static const char* after(const char* text, const char* prefix) {
  for (; *prefix != '\0'; ++prefix) {
    if (*text++ != *prefix) {
      return 0;
    }
  }
  return text;
}

/* Takes the setting that `*line` starts with, if any, and moves past it. */
static bool next_setting(const char** line) {
  for (unsigned index = 0; index < sizeof(settings) / sizeof(settings[0]); ++index) {
    const char* rest = after(*line, settings[index].name);
    if (rest != 0) {
      uint64_t value = 0;
      for (; *rest >= '0' && *rest <= '9'; ++rest) {
        value = value * 10 + (*rest - '0');
      }
      if (*rest != ' ') {
        fail_run("a setting needs a number, and a group after it");
      }
      *settings[index].value = value;
      *line = rest + 1;
      return true;
    }
  }
  return false;
}

/* Finds the group that `*line` starts with, and moves past its name. */
static const struct group* next_group(const char** line) {
  for (unsigned index = 0; index < sizeof(groups) / sizeof(groups[0]); ++index) {
    const char* rest = after(*line, groups[index].name);
    if (rest != 0 && *rest <= ' ') {
      *line = *rest == '\0' ? rest : rest + 1;
      return &groups[index];
    }
  }
  fail_run("the command line names an unknown group");
}

void guest_main(unsigned implementation, const char* line) {
  niagara2 = implementation == IMPLEMENTATION_NIAGARA2;
  print("begin 1\n");
  while (next_setting(&line)) {
  }
  while (*line != '\0') {
    const struct group* group = next_group(&line);
    for (const struct check* check = group->checks; check->name != 0; ++check) {
      /* As in Linux, level 15 is the one interrupt that gets through. */
      set_interrupt_level(14);
      on_overflow = 0;
      run_check(group->name, check);
    }
  }
  print("end\n");
}
