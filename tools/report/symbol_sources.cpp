// SPDX-License-Identifier: MIT
#include "report/symbol_sources.h"

#include <unistd.h>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "host/xen_version.h"

namespace vpmuctl {
namespace {

bool exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

// [DOMAIN=]FILE[@ADDRESS], where a file's own name may hold either sign.
SymbolSource load_source(Mode mode, const std::string& option, const std::string& text) {
  std::string path = text;
  std::optional<std::string> domain;
  const size_t equals = text.find('=');
  if (mode != Mode::kHypervisor && equals != text.npos && !exists(text) &&
      !exists(text.substr(0, text.rfind('@')))) {
    domain = path.substr(0, equals);
    path.erase(0, equals + 1);
  }
  std::optional<uint64_t> address;
  if (const size_t at = path.rfind('@'); at != path.npos && !exists(path)) {
    const std::string digits = lower(path.substr(at + 1));
    address = parse_number(digits.starts_with("0x") ? digits : "0x" + digits);
    if (address) {
      path.erase(at);
    }
  }
  if (path.empty() || domain == "") {
    throw Error(Status::kUsage, "{} needs {}FILE[@ADDRESS], not {}", option,
                mode == Mode::kHypervisor ? "" : "[DOMAIN=]", quote(text));
  }
  SymbolSource source{mode, domain, path, SymbolFile::load(path)};
  if (address) {
    source.slide = *address - source.file.origin();
  }
  return source;
}

// Where Xen's `make install` and distributions put them.
std::optional<std::string> installed_xen_symbols(const std::filesystem::path& root) {
  const std::string name = "xen-syms-" + xen_version(root);
  for (const char* folder : {"usr/lib/debug", "usr/lib/debug/boot", "boot"}) {
    if (const auto path = root / folder / name; access(path.c_str(), R_OK) == 0) {
      log_debug("taking Xen's symbols from " + path.string());
      return path;
    }
  }
  return std::nullopt;
}

}  // namespace

std::vector<Parameter> symbol_parameters() {
  return {{.name = "--xen",
           .help = "Xen's symbols (default: the running Xen's installed xen-syms)",
           .value = "FILE"},
          {.name = "--kernel",
           .help = "A guest's vmlinux, kallsyms or System.map; @ADDRESS after it places _stext",
           .value = "[DOMAIN=]FILE",
           .repeatable = true},
          {.name = "--program",
           .help = "A guest's program or library; @ADDRESS after it places its first byte",
           .value = "[DOMAIN=]FILE",
           .repeatable = true}};
}

std::vector<SymbolSource> load_symbol_sources(const Arguments& arguments,
                                              const std::filesystem::path& root) {
  std::vector<SymbolSource> sources;
  if (arguments.has("--xen")) {
    sources.push_back(load_source(Mode::kHypervisor, "--xen", arguments.text("--xen")));
  } else if (const auto path = installed_xen_symbols(root)) {
    try {
      sources.push_back(load_source(Mode::kHypervisor, "--xen", *path));
      sources.back().xen_build = xen_build(root);
    } catch (const Error& error) {
      log_warning(error.what());  // The user did not ask for this file.
    }
  }
  for (const auto& [mode, option] :
       {std::pair(Mode::kKernel, "--kernel"), std::pair(Mode::kUser, "--program")}) {
    if (arguments.has(option)) {
      for (const std::string& text : arguments.values.at(option)) {
        sources.push_back(load_source(mode, option, text));
      }
    }
  }
  return sources;
}

std::optional<std::string> drop_other_xen(std::vector<SymbolSource>& sources,
                                          const std::string& recorded_build) {
  if (sources.empty() || sources.front().xen_build.value_or(recorded_build) == recorded_build) {
    return std::nullopt;
  }
  const std::string path = quote_if_needed(sources.front().path);
  sources.erase(sources.begin());
  if (recorded_build == "QEMU") {
    return std::nullopt;
  }
  return fmt::format("{} was not used: the recording is of another Xen, {}; give --xen", path,
                     quote(recorded_build));
}

}  // namespace vpmuctl
