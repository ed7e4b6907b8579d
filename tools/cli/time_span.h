// SPDX-License-Identifier: MIT
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "base/child.h"
#include "base/interruption.h"
#include "cli/command.h"

namespace vpmuctl {

Parameter duration_option();
Parameter command_operand();

// Whether a person reads what we print, and can press keys.
bool is_interactive(const Environment& environment);

// How long a measurement lasts: until Ctrl-C, the end of --duration or the end of COMMAND.
class TimeSpan {
 public:
  // Checks the options, and holds back Ctrl-C from here on.
  TimeSpan(const Environment& environment, const Arguments& arguments);

  // Starts the clock and COMMAND.
  void begin();

  // Sleeps for at most `time`.  Returns false once the span is over.
  bool wait(std::chrono::nanoseconds time);

  // How COMMAND ended, for a command's result.
  void describe(Report& report) const;

 private:
  using Clock = std::chrono::steady_clock;

  const Environment& environment_;
  const Arguments& arguments_;
  const std::optional<std::chrono::nanoseconds> duration_;
  Interruption interruption_{SIGCHLD};
  Clock::time_point end_ = Clock::time_point::max();
  std::optional<Child> child_;
  std::optional<unsigned> child_status_;
};

}  // namespace vpmuctl
