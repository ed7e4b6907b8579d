// SPDX-License-Identifier: MIT
#pragma once

#include <chrono>
#include <csignal>
#include <initializer_list>

#include "base/file.h"

namespace vpmuctl {

// While it exists, SIGINT, SIGTERM and SIGHUP ask the command to finish instead of killing it.
// Create it before any thread.
class Interruption {
 public:
  // The signals in `wake` only end a wait early.
  explicit Interruption(std::initializer_list<int> wake = {});
  ~Interruption();

  // Sleeps until the time is over, a signal comes or `input` is readable.  Returns requested().
  bool wait(std::chrono::nanoseconds time, int input = -1);

  bool requested() const { return requested_; }

 private:
  sigset_t before_{};
  Descriptor signals_;
  bool requested_ = false;
};

// libvirt's client raises SIGPIPE if libvirtd has gone.  From now on that signal ends the process
// only if nobody reads its output any more.
void survive_broken_sockets();

}  // namespace vpmuctl
