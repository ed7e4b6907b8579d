// SPDX-License-Identifier: MIT
#include "base/table.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/presenter.h"

namespace vpmuctl {
namespace {

Report events(const Environment& environment, const Arguments& arguments) {
  const HostPmu host = environment.hypervisor.host();
  const EventCatalog& catalog = environment.hypervisor.traits().events;
  const Presenter presenter(environment.hypervisor);
  EventSet listed =
      arguments.has("EVENTS") ? catalog.parse(arguments.list("EVENTS")) : host.implemented;
  if (arguments.has("--all")) {
    for (const EventName& entry : catalog.architectural) {
      listed.insert(entry.event);
    }
  }
  Table table = {{"NUMBER", "NAME", "IMPLEMENTED", "PERF"}};
  Json::Array items;
  for (const Event event : listed) {
    const bool known = host.declarable.contains(event) || event > host.max_event;
    const bool implemented = host.implemented.contains(event);
    const std::vector<std::string> perf = catalog.perf_names(event);
    table.push_back({format_event_number(event), catalog.name(event).value_or("-"),
                     known ? (implemented ? "yes" : "no") : "unknown", join(perf, ", ")});
    items.push_back(presenter.event_json(event).with(
        Json::object({{"implemented", known ? Json(implemented) : Json()},
                      {"perf", Json::Array(perf.begin(), perf.end())}})));
  }
  return {format_table(table), Json::object({{"events", items}})};
}

}  // namespace

Command events_command() {
  return {
      .name = "events",
      .summary = "List the host's events, or look some up",
      .parameters = {{.name = "EVENTS",
                      .help = "Names or numbers to look up",
                      .repeatable = true,
                      .completion = Completion::kEvents},
                     {.name = "--all",
                      .help = "Also list those that the host does not declare",
                      .excludes = {"EVENTS"}}},
      .examples = {"events", "events --all", "events branches r11"},
      .run = events,
  };
}

}  // namespace vpmuctl
