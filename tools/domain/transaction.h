// SPDX-License-Identifier: MIT
#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <vector>

namespace vpmuctl {

// Keeps other vpmuctl processes from changing assignments.  The kernel drops it if we die.
// The hook must not take it: its holder may be waiting for libvirtd, which waits for the hook.
class HostLock {
 public:
  HostLock(const std::string& path, std::chrono::milliseconds patience);
  ~HostLock();
  HostLock(const HostLock&) = delete;
  HostLock& operator=(const HostLock&) = delete;

 private:
  int fd_;
};

struct Step {
  std::function<void()> apply;
  // Also runs when this step's own apply() fails.  Empty for an atomic last step.
  std::function<void()> undo;
};

// Applies all of the steps or none, and holds back Ctrl-C meanwhile.
void apply_all(const std::vector<Step>& steps);

}  // namespace vpmuctl
