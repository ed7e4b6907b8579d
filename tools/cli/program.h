// SPDX-License-Identifier: MIT
#pragma once

#include <string>
#include <vector>

#include "cli/command.h"

namespace vpmuctl {

// Runs a command line, without the program's name, and returns the exit code.
int run_program(const Environment& environment, const std::vector<std::string>& words);

// With its notes.  Compact JSON takes one line.
void print_report(std::ostream& out, const Report& report, bool json, bool compact);

// Prints one of a series of results at once.  Its JSON takes one line.
void stream_report(const Environment& environment, const Arguments& arguments,
                   const Report& report);

}  // namespace vpmuctl
