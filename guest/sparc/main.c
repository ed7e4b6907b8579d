/* SPDX-License-Identifier: MIT */
/* Runs the groups of checks that the command line names, with spaces between them. */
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
};

/* Finds the group that `*line` starts with, and moves past its name. */
static const struct group* next_group(const char** line) {
  for (unsigned index = 0; index < sizeof(groups) / sizeof(groups[0]); ++index) {
    const char* name = groups[index].name;
    const char* rest = *line;
    for (; *name != '\0' && *name == *rest; ++name) {
      ++rest;
    }
    if (*name == '\0' && *rest <= ' ') {
      *line = *rest == '\0' ? rest : rest + 1;
      return &groups[index];
    }
  }
  fail_run("the command line names an unknown group");
}

void guest_main(unsigned implementation, const char* line) {
  niagara2 = implementation == IMPLEMENTATION_NIAGARA2;
  print("begin 1\n");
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
