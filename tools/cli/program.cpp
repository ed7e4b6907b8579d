// SPDX-License-Identifier: MIT
#include "cli/program.h"

#include <algorithm>
#include <ostream>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/parser.h"

namespace vpmuctl {
namespace {

// Members may be added under one version, but none removed or given another meaning.
constexpr unsigned kJsonVersion = 1;

void print_json(std::ostream& out, const Json& members, bool compact = false) {
  out << Json::object({{"version", kJsonVersion}}).with(members).dump(compact) << '\n';
}

// The internal commands have no use for the global options, nor for the user's default URI.
Report run_command(const Command& command, const Environment& environment,
                   const Arguments& arguments) {
  return command.internal
             ? command.run(environment, arguments)
             : command.run(Connection(environment, arguments).environment(), arguments);
}

void run(const Environment& environment, const std::vector<std::string>& words) {
  const Invocation invocation = parse_command_line(words);
  const Arguments& arguments = invocation.arguments;
  if (arguments.has("--verbose")) {
    enable_debug_log();
  }
  if (invocation.command == nullptr) {
    environment.out << invocation.help;
  } else if (const Report report = run_command(*invocation.command, environment, arguments);
             !report.streamed) {
    print_report(environment.out, report, arguments.has("--json"), /*compact=*/false);
  }
  if (!environment.out.flush()) {
    throw Error(Status::kFailed, "the command ran, but its output could not be written");
  }
}

int fail(const Environment& environment, const std::vector<std::string>& words, Status status,
         const char* message) {
  log_error(message);
  // From the raw words, since it may be parsing that failed.
  const auto options_end = std::find(words.begin(), words.end(), "--");
  if (std::find(words.begin(), options_end, "--json") != options_end) {
    const Json error =
        Json::object({{"code", static_cast<unsigned>(status)}, {"message", one_line(message)}});
    print_json(environment.out, Json::object({{"error", error}}));
  }
  return static_cast<int>(status);
}

}  // namespace

void print_report(std::ostream& out, const Report& report, bool json, bool compact) {
  if (json) {
    const Json::Array notes(report.notes.begin(), report.notes.end());
    print_json(out, report.json.with(Json::object({{"notes", notes}})), compact);
    return;
  }
  out << report.text;
  for (const std::string& note : report.notes) {
    out << "Note: " << one_line(note) << ".\n";
  }
}

void stream_report(const Environment& environment, const Arguments& arguments,
                   const Report& report) {
  print_report(environment.out, report, arguments.has("--json"), /*compact=*/true);
  if (!environment.out.flush()) {
    throw Error(Status::kFailed, "the output could not be written");
  }
}

int run_program(const Environment& environment, const std::vector<std::string>& words) {
  const LogScope log(environment.err);
  try {
    run(environment, words);
    return static_cast<int>(Status::kOk);
  } catch (const Error& error) {
    return fail(environment, words, error.status(), error.what());
  } catch (const std::bad_alloc&) {
    return fail(environment, words, Status::kFailed, "there is not enough memory");
  } catch (const std::exception& error) {
    return fail(environment, words, Status::kFailed, error.what());
  }
}

}  // namespace vpmuctl
