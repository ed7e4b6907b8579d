// SPDX-License-Identifier: MIT
#include <iostream>

#include "base/interruption.h"
#include "base/json.h"
#include "cli/program.h"
#include "registry.h"

int main(int argc, char** argv) {
  vpmuctl::explain_fatal_lack_of_memory();
  vpmuctl::survive_broken_sockets();
  const auto backends = vpmuctl::all_backends();
  const auto commands = with_backends(vpmuctl::common_commands(), backends);
  return vpmuctl::run_program({commands, backends, std::cin, std::cout, std::cerr},
                              {argv + 1, argv + argc});
}
