// SPDX-License-Identifier: MIT
#include <iostream>

#include "base/interruption.h"
#include "base/memory.h"
#include "cli/program.h"
#include "host/xen.h"

int main(int argc, char** argv) {
  vpmuctl::explain_fatal_lack_of_memory();
  vpmuctl::survive_broken_sockets();
  const auto xen = vpmuctl::make_xen(vpmuctl::privcmd_access());
  return vpmuctl::run_program({*xen, std::cin, std::cout, std::cerr}, {argv + 1, argv + argc});
}
