// SPDX-License-Identifier: MIT
#pragma once

#include <optional>
#include <string>

#include "host/sample.h"
#include "report/symbol_file.h"

namespace vpmuctl {

// A file of symbols, and whose code the user says it is.
struct SymbolSource {
  // Of a file that the user did not name, and that was chosen for the running hypervisor.
  struct Default {
    std::string hypervisor;
    std::string build;   // As a recording has it.
    std::string option;  // What names another file.
  };

  Mode mode;
  std::optional<std::string> domain;  // Unset for every domain.
  std::string path;
  SymbolFile file;
  std::optional<uint64_t> slide{};  // Set if the user gave the address.
  std::optional<Default> chosen_for{};
};

}  // namespace vpmuctl
