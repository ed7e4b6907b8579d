// SPDX-License-Identifier: MIT
#pragma once

#include <iosfwd>

namespace vpmuctl {

// Sends spdlog's messages to a stream for as long as it exists.  Each takes one line, whatever
// libvirt or a user put in it.
class LogScope {
 public:
  explicit LogScope(std::ostream& stream);
  ~LogScope();
  LogScope(const LogScope&) = delete;
  LogScope& operator=(const LogScope&) = delete;
};

// Sends them to syslog as well.
void enable_syslog();

}  // namespace vpmuctl
