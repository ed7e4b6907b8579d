// SPDX-License-Identifier: MIT
#include "base/error.h"
#include "base/table.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/presenter.h"

namespace vpmuctl {
namespace {

CounterId parse_counter(std::string_view text, const Domain& domain) {
  const bool has_cycles = domain.running->has_cycle_counter();
  if (has_cycles && lower(text) == counter_text(kCycleCounter)) {
    return kCycleCounter;
  }
  const auto number = parse_number(text);
  if (!number) {
    throw Error(Status::kUsage, "a counter is a number{}, not {}", has_cycles ? " or 'cycles'" : "",
                quote(text));
  }
  if (const uint64_t count = domain.running->event_counters(); *number >= count) {
    throw Error(Status::kLimit, "{} has no counter {}: it has {}, numbered from 0{}",
                domain.label(), *number, count, has_cycles ? ", and 'cycles'" : "");
  }
  return *number;
}

// "0 = 5, cycles=7" as {"0", "=", "5", "cycles", "=", "7"}.
std::vector<std::string> split_writes(const std::string& list) {
  std::string spaced;
  for (const char c : list) {
    spaced += c == '=' ? std::string(" = ") : std::string(1, c);
  }
  return split_list(spaced);
}

CounterValues parse_writes(const std::string& list, const Domain& domain) {
  const std::vector<std::string> words = split_writes(list);
  CounterValues values;
  for (size_t i = 0; i == 0 || i < words.size(); i += 3) {
    if (i + 3 > words.size() || words[i + 1] != "=") {
      throw Error(Status::kUsage, "--write needs COUNTER=VALUE, not {}", quote(list));
    }
    const CounterId counter = parse_counter(words[i], domain);
    if (!values.emplace(counter, require_number("--write", words[i + 2])).second) {
      throw Error(Status::kUsage, "--write names counter {} twice", counter_text(counter));
    }
  }
  return values;
}

CounterActions read_actions(const Arguments& arguments, const Domain& domain) {
  CounterActions actions;
  actions.stop = arguments.has("--stop");
  actions.clear = arguments.has("--clear");
  if (arguments.has("--write")) {
    actions.write = parse_writes(arguments.list("--write"), domain);
  }
  actions.start = arguments.has("--start");
  const bool changes = actions.stop || actions.clear || !actions.write.empty() || actions.start;
  actions.read = arguments.has("--read") || !changes;
  return actions;
}

Report counters(const Environment& environment, const Arguments& arguments) {
  const auto only = arguments.number("--vcpu");
  const Domain domain = open_inventory(environment, arguments).find(arguments.text("DOMAIN"));
  const RunningDomain& running = domain.require_pmu();
  if (only && *only >= running.vcpus) {
    throw Error(Status::kLimit, "{} has no vCPU {}: it has {}, numbered from 0", domain.label(),
                *only, running.vcpus);
  }
  const CounterActions actions = read_actions(arguments, domain);

  Table table = {{"VCPU", "COUNTER", "VALUE"}};
  Json::array_t vcpus;
  const uint32_t end = only ? *only + 1 : running.vcpus;
  for (uint32_t vcpu = only.value_or(0); vcpu < end; ++vcpu) {
    Json::array_t values;
    for (const auto& [id, value] : environment.hypervisor->control(running, vcpu, actions)) {
      table.push_back({std::to_string(vcpu), counter_text(id), std::to_string(value)});
      values.push_back({{"counter", counter_json(id)}, {"value", value}});
    }
    vcpus.push_back({{"vcpu", vcpu}, {"counters", values}});
  }
  return {actions.read ? format_table(table) : "",
          Json::object({{"domain", identity_json(domain)}, {"vcpus", vcpus}})};
}

}  // namespace

Command counters_command() {
  return {
      .name = "counters",
      .summary = "Stop, clear, write, read and start a guest's counters, in that order",
      .parameters =
          {
              domain_operand(),
              {.name = "--vcpu", .help = "This vCPU only, not each in turn", .value = "N"},
              {.name = "--stop", .help = "Freeze the counters until a --start"},
              {.name = "--clear", .help = "Set them all to 0"},
              {.name = "--write",
               .help = "Set some; COUNTER is a number or 'cycles'",
               .value = "COUNTER=VALUE",
               .repeatable = true},
              {.name = "--read", .help = "Print them (the default)"},
              {.name = "--start", .help = "Let them count again"},
          },
      .examples = {"counters web --vcpu 0 --stop --write 0=1000,cycles=0 --read --start",
                   "counters web --stop --read"},
      .run = counters,
  };
}

}  // namespace vpmuctl
