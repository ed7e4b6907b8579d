// SPDX-License-Identifier: MIT
#pragma once

#include <iosfwd>
#include <string_view>

namespace vpmuctl {

// Sends the log_*() functions' lines to a stream for as long as it exists.
class LogScope {
 public:
  explicit LogScope(std::ostream& stream);
  ~LogScope();
  LogScope(const LogScope&) = delete;
  LogScope& operator=(const LogScope&) = delete;
};

void enable_debug_log();
void enable_syslog();

void log_debug(std::string_view message);
void log_warning(std::string_view message);
void log_error(std::string_view message);

}  // namespace vpmuctl
