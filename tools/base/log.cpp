// SPDX-License-Identifier: MIT
#include "base/log.h"

#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/ostream_sink.h>
#include <spdlog/sinks/syslog_sink.h>
#include <spdlog/spdlog.h>

#include "base/text.h"

namespace vpmuctl {
namespace {

class OneLine final : public spdlog::custom_flag_formatter {
 public:
  void format(const spdlog::details::log_msg& message, const std::tm&,
              spdlog::memory_buf_t& out) override {
    out.append(one_line({message.payload.data(), message.payload.size()}));
  }
  std::unique_ptr<custom_flag_formatter> clone() const override {
    return std::make_unique<OneLine>();
  }
};

void add_sink(spdlog::sink_ptr sink, const char* pattern, const char* ending) {
  auto formatter =
      std::make_unique<spdlog::pattern_formatter>(spdlog::pattern_time_type::local, ending);
  formatter->add_flag<OneLine>('v').set_pattern(pattern);
  sink->set_formatter(std::move(formatter));
  spdlog::default_logger()->sinks().push_back(std::move(sink));
}

}  // namespace

LogScope::LogScope(std::ostream& stream) {
  spdlog::set_default_logger(std::make_shared<spdlog::logger>("vpmuctl"));
  add_sink(std::make_shared<spdlog::sinks::ostream_sink_mt>(stream, /*force_flush=*/true),
           "%n: %l: %v", "\n");
}

LogScope::~LogScope() { spdlog::default_logger()->sinks().clear(); }

void enable_syslog() {
  add_sink(std::make_shared<spdlog::sinks::syslog_sink_mt>("vpmuctl", LOG_PID, LOG_DAEMON,
                                                           /*enable_formatting=*/true),
           "%v", "");
}

}  // namespace vpmuctl
