// SPDX-License-Identifier: MIT
#include "policy/events.h"

#include <algorithm>
#include <limits>

#include "base/error.h"
#include "base/text.h"

namespace vpmuctl {
namespace {

std::string canonical(std::string_view name) {
  std::string result = lower(name);
  std::replace(result.begin(), result.end(), '-', '_');
  return result;
}

EventSet find_by_name(const EventCatalog& catalog, std::string_view name) {
  const std::string wanted = canonical(name);
  EventSet events;
  for (const auto& names : {catalog.architectural, catalog.perf, catalog.guest_perf}) {
    for (const EventName& entry : names) {
      if (canonical(entry.name) == wanted) {
        events.insert(entry.event);
      }
    }
  }
  return events;
}

Event parse_event_number(const std::string& text) {
  const bool perf_raw = text.starts_with('r') || text.starts_with('R');
  const auto number = parse_number(perf_raw ? "0x" + text.substr(1) : text);
  if (number && *number <= std::numeric_limits<Event>::max()) {
    return static_cast<Event>(*number);
  }
  const bool has_modifier = text.find(':') != std::string::npos;
  throw Error(Status::kUnknownEvent, "unknown event {}; {}", quote(text),
              has_modifier ? "leave out perf's modifiers" : "see 'vpmuctl events --all'");
}

}  // namespace

EventSet EventCatalog::parse(std::string_view list) const {
  EventSet events;
  for (const std::string& item : split_list(list)) {
    if (const auto generic = find_unsupported(item)) {
      throw Error(Status::kUnknownEvent,
                  "{} is unsupported: this hypervisor cannot measure it; see 'vpmuctl events'",
                  *generic);
    }
    const EventSet named = find_by_name(*this, item);
    if (named.empty()) {
      events.insert(parse_event_number(item));
    }
    events.insert(named.begin(), named.end());
  }
  return events;
}

std::optional<std::string> EventCatalog::find_unsupported(std::string_view word) const {
  for (const std::string_view generic : unsupported) {
    if (canonical(generic) == canonical(word)) {
      return std::string(generic);
    }
  }
  return std::nullopt;
}

std::optional<std::string> EventCatalog::name(Event event) const {
  for (const EventName& entry : architectural) {
    if (entry.event == event) {
      return std::string(entry.name);
    }
  }
  return std::nullopt;
}

std::string EventCatalog::name_or_number(Event event) const {
  return name(event).value_or(format_event_number(event));
}

std::vector<std::string> EventCatalog::perf_names(Event event) const {
  std::vector<std::string> names;
  for (const EventName& entry : perf) {
    if (entry.event == event) {
      names.emplace_back(entry.name);
    }
  }
  return names;
}

std::string format_event_number(Event event) { return fmt::format("{:#06x}", event); }

}  // namespace vpmuctl
