// SPDX-License-Identifier: MIT
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "cli/command.h"
#include "profile/sample.h"
#include "report/symbol_file.h"

namespace vpmuctl {

// A file of symbols, and whose code the user says it is.
struct SymbolSource {
  Mode mode;
  std::optional<std::string> domain;  // Unset for every domain.
  std::string path;
  SymbolFile file;
  std::optional<uint64_t> slide{};         // Set if the user gave the address.
  std::optional<std::string> xen_build{};  // Set if the file was chosen for this running Xen.
};

// --xen, --kernel and --program.
std::vector<Parameter> symbol_parameters();

// Loads the files that those options name.  Without --xen, it looks under `root` for the symbols
// of the Xen that is running.
std::vector<SymbolSource> load_symbol_sources(const Arguments& arguments,
                                              const std::filesystem::path& root = "/");

// Drops the running Xen's symbols from those if a recording is of another, and returns a note.
std::optional<std::string> drop_other_xen(std::vector<SymbolSource>& sources,
                                          const std::string& recorded_build);

}  // namespace vpmuctl
