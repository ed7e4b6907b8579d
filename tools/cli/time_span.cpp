// SPDX-License-Identifier: MIT
#include "cli/time_span.h"

#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "cli/measuring.h"

namespace vpmuctl {

Parameter duration_option() {
  return {.name = "--duration", .help = "Stop after this long", .value = "SECONDS"};
}

Parameter command_operand() {
  return {.name = "COMMAND", .help = "Run this here, and stop when it ends", .after_dashes = true};
}

bool is_interactive(const Environment& environment) {
  return &environment.out == &std::cout && isatty(STDIN_FILENO) != 0 && isatty(STDOUT_FILENO) != 0;
}

TimeSpan::TimeSpan(const Environment& environment, const Arguments& arguments)
    : environment_(environment),
      arguments_(arguments),
      duration_(seconds_option(arguments, "--duration")) {}

void TimeSpan::begin() {
  if (duration_) {
    end_ = Clock::now() + *duration_;
  }
  if (arguments_.has("COMMAND")) {
    child_.emplace(arguments_.values.at("COMMAND"), /*quiet=*/arguments_.has("--json"));
  } else if (!duration_ && is_interactive(environment_)) {
    environment_.err << "Measuring; press Ctrl-C to stop.\n";
  }
}

bool TimeSpan::wait(std::chrono::nanoseconds time) {
  const bool interrupted = interruption_.wait(std::min(time, end_ - Clock::now()));
  child_status_ = child_ ? child_->status() : std::nullopt;
  return !interrupted && !child_status_ && Clock::now() < end_;
}

void TimeSpan::describe(Report& report) const {
  report.json["command_status"] = child_status_;
  if (const unsigned status = child_status_.value_or(0); status != 0) {
    report.notes.push_back(fmt::format("the command ended with status {}", status));
  }
}

}  // namespace vpmuctl
