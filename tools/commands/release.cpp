// SPDX-License-Identifier: MIT
#include "cli/change_command.h"

namespace vpmuctl {

Command release_command() {
  return {
      .name = "release",
      .summary = "Take a domain's counters away",
      .parameters = change_parameters({}),
      .examples = {"release web --live --config", "release web --config --force"},
      .run =
          [](const Environment& environment, const Arguments& arguments) {
            return run_change(environment, arguments, std::nullopt);
          },
  };
}

}  // namespace vpmuctl
