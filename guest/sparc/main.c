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

/* Moves `*text` past `prefix`, if it starts with that. */
static bool skip(const char** text, const char* prefix) {
  const char* rest = *text;
  for (; *prefix != '\0'; ++prefix) {
    if (*rest++ != *prefix) {
      return false;
    }
  }
  *text = rest;
  return true;
}

/* Takes the setting that `*line` starts with, if any, and moves past it. */
static bool next_setting(const char** line) {
  for (unsigned index = 0; index < sizeof(settings) / sizeof(settings[0]); ++index) {
    if (skip(line, settings[index].name)) {
      uint64_t value = 0;
      for (; **line >= '0' && **line <= '9'; ++*line) {
        value = value * 10 + (**line - '0');
      }
      if (!skip(line, " ")) {
        fail_run("a setting needs a number, and a group after it");
      }
      *settings[index].value = value;
      return true;
    }
  }
  return false;
}

/* Finds the group that `*line` starts with, and moves past its name. */
static const struct group* next_group(const char** line) {
  for (unsigned index = 0; index < sizeof(groups) / sizeof(groups[0]); ++index) {
    const char* rest = *line;
    if (skip(&rest, groups[index].name) && (*rest == '\0' || skip(&rest, " "))) {
      *line = rest;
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
