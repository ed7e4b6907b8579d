// SPDX-License-Identifier: MIT
#pragma once

#include <string>
#include <vector>

#include "cli/command.h"

namespace vpmuctl {

struct Invocation {
  const Command* command = nullptr;  // Null if the user asked for `help`.
  Arguments arguments;
  std::string help;
};

// `words` excludes the program's name.
Invocation parse_command_line(const std::vector<Command>& commands,
                              const std::vector<std::string>& words);

}  // namespace vpmuctl
