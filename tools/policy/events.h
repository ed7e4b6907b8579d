// SPDX-License-Identifier: MIT
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace vpmuctl {

using Event = uint16_t;
using EventSet = std::set<Event>;

struct EventName {
  Event event;
  std::string_view name;
};

// The names of one architecture's events.
struct EventCatalog {
  std::span<const EventName> architectural;
  // A name is listed more than once if its event depends on the guest's kernel or the CPU.
  std::span<const EventName> perf;
  // What only some guests mean by perf's names.  A filter covers these too.
  std::span<const EventName> guest_perf = {};

  // Every event that a list of names and numbers stands for.
  EventSet parse(std::string_view list) const;

  std::optional<std::string> name(Event event) const;
  std::string name_or_number(Event event) const;
  std::vector<std::string> perf_names(Event event) const;
};

const EventCatalog& arm_events();

std::string format_event_number(Event event);

}  // namespace vpmuctl
