// SPDX-License-Identifier: MIT
#pragma once

#include <string>
#include <vector>

#include "cli/command.h"

namespace vpmuctl {

// Runs a command line, without the program's name, and returns the exit code.
int run_program(const Environment& environment, const std::vector<std::string>& words);

}  // namespace vpmuctl
