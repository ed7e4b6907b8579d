// SPDX-License-Identifier: MIT
#include <fstream>

#include "backends/xen/xen.h"

namespace vpmuctl {
namespace {

constexpr size_t kLongestBuild = 63;

std::string attribute(const std::filesystem::path& root, const char* name) {
  std::string line;
  std::getline(std::ifstream(root / "sys/hypervisor" / name), line);
  return line;
}

}  // namespace

std::string xen_version(const std::filesystem::path& root) {
  const std::string major = attribute(root, "version/major");
  return major.empty()
             ? ""
             : major + "." + attribute(root, "version/minor") + attribute(root, "version/extra");
}

std::string xen_build(const std::filesystem::path& root) {
  const std::string version = xen_version(root);
  const std::string build = version + " of " + attribute(root, "compilation/compile_date");
  return version.empty() ? "" : build.substr(0, kLongestBuild);
}

}  // namespace vpmuctl
