// SPDX-License-Identifier: MIT
#pragma once

#include <filesystem>
#include <string>

// Which Xen is running, from the sysfs under `root`.  Each gives "" if none is.
namespace vpmuctl {

// "4.17.5-pre"
std::string xen_version(const std::filesystem::path& root = "/");

// That and its compile date, in at most 63 bytes.  Not the build id, which many kernels' sysfs
// cuts short or runs past.
std::string xen_build(const std::filesystem::path& root = "/");

}  // namespace vpmuctl
