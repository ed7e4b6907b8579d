// SPDX-License-Identifier: MIT
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "base/file.h"
#include "host/store.h"

namespace vpmuctl {

// Keeps other vpmuctl processes from changing assignments.  The kernel drops it if we die.
// A hook must not take it: its holder may be waiting for libvirtd, which waits for the hook.
class HostLock {
 public:
  HostLock(const std::string& path, std::chrono::milliseconds patience);

 private:
  Descriptor file_;
};

// Applies all of the steps or none, and holds back Ctrl-C meanwhile.
void apply_all(const std::vector<Step>& steps);

}  // namespace vpmuctl
