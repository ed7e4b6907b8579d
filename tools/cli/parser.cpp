// SPDX-License-Identifier: MIT
#include "cli/parser.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "base/error.h"
#include "base/text.h"

namespace vpmuctl {
namespace {

CLI::Option* declare(CLI::App& app, const Parameter& parameter) {
  const std::string names =
      parameter.short_name.empty() ? parameter.name : parameter.short_name + "," + parameter.name;
  if (parameter.is_flag()) {
    return app.add_flag(names)->description(parameter.help)->disable_flag_override();
  }
  CLI::Option* option = app.add_option(names)->description(parameter.help);
  option->type_name(parameter.value)->required(parameter.required);
  if (parameter.repeatable && parameter.is_operand()) {
    option->expected(0, -1)->allow_extra_args();
  } else if (parameter.repeatable) {
    option->take_all();
  }
  return option;
}

void declare_all(CLI::App& app, const std::vector<Parameter>& parameters) {
  for (const Parameter& parameter : parameters) {
    CLI::Option* option = declare(app, parameter);
    for (const std::string& other : parameter.excludes) {
      option->excludes(other);
    }
  }
}

void collect(const CLI::App& app, const std::vector<Parameter>& parameters, Arguments& arguments) {
  for (const Parameter& parameter : parameters) {
    const std::vector<std::string>& values = app.get_option(parameter.name)->results();
    if (!values.empty()) {
      arguments.values[parameter.name] = values;
    }
  }
}

std::string examples(const std::vector<std::string>& lines) {
  return lines.empty() ? "" : "Examples:\n  vpmuctl " + join(lines, "\n  vpmuctl ") + "\n\n";
}

void declare_program(CLI::App& app) {
  app.set_version_flag("--version", "vpmuctl " VPMUCTL_VERSION);
  app.require_subcommand(0, 1)->fallthrough();
  app.get_formatter()->column_width(32);
  declare_all(app, global_options());
  std::vector<std::string> first_examples;
  for (const Command& command : commands()) {
    CLI::App* subcommand = app.add_subcommand(command.name, command.summary);
    subcommand->group(command.internal ? "" : "Commands");
    subcommand->footer(examples(command.examples) +
                       "The options of 'vpmuctl --help', such as --json and -c, apply too.");
    declare_all(*subcommand, command.parameters);
    if (!command.examples.empty()) {
      first_examples.push_back(command.examples.front());
    }
  }
  app.footer(examples(first_examples) + "See 'vpmuctl COMMAND --help' and vpmuctl(8).");
}

const Command* chosen_command(const CLI::App& app) {
  for (const Command& command : commands()) {
    if (app.got_subcommand(command.name)) {
      return &command;
    }
  }
  return nullptr;
}

}  // namespace

Invocation parse_command_line(const std::vector<std::string>& words) {
  CLI::App app("Hand out, limit and inspect the performance counters of guests.", "vpmuctl");
  declare_program(app);
  Invocation invocation;
  try {
    app.parse(std::vector<std::string>(words.rbegin(), words.rend()));
  } catch (const CLI::CallForHelp&) {
    invocation.help = app.help();
    return invocation;
  } catch (const CLI::CallForVersion&) {
    invocation.help = app.version() + "\n";
    return invocation;
  } catch (const CLI::ParseError& error) {
    const Command* command = chosen_command(app);
    throw Error(Status::kUsage, "{}; see 'vpmuctl {}--help'", error.what(),
                command != nullptr ? command->name + " " : "");
  }
  invocation.command = chosen_command(app);
  if (invocation.command == nullptr) {
    throw Error(Status::kUsage, "no command given; see 'vpmuctl --help'");
  }
  collect(app, global_options(), invocation.arguments);
  collect(*app.get_subcommand(invocation.command->name), invocation.command->parameters,
          invocation.arguments);
  return invocation;
}

}  // namespace vpmuctl
