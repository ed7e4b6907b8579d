// SPDX-License-Identifier: MIT
#include "base/log.h"

#include <spdlog/sinks/ostream_sink.h>
#include <spdlog/sinks/syslog_sink.h>
#include <spdlog/spdlog.h>

#include "base/text.h"

namespace vpmuctl {

LogScope::LogScope(std::ostream& stream) {
  auto logger = std::make_shared<spdlog::logger>(
      "vpmuctl", std::make_shared<spdlog::sinks::ostream_sink_mt>(stream, /*force_flush=*/true));
  logger->set_pattern("%n: %l: %v");
  spdlog::set_default_logger(std::move(logger));
}

LogScope::~LogScope() { spdlog::default_logger()->sinks().clear(); }

void enable_debug_log() { spdlog::default_logger()->set_level(spdlog::level::debug); }

void enable_syslog() {
  spdlog::default_logger()->sinks().push_back(std::make_shared<spdlog::sinks::syslog_sink_mt>(
      "vpmuctl", LOG_PID, LOG_DAEMON, /*enable_formatting=*/false));
}

void log_debug(std::string_view message) { spdlog::debug(one_line(message)); }
void log_warning(std::string_view message) { spdlog::warn(one_line(message)); }
void log_error(std::string_view message) { spdlog::error(one_line(message)); }

}  // namespace vpmuctl
