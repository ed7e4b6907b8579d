// SPDX-License-Identifier: MIT
#include <algorithm>

#include "base/interruption.h"
#include "base/text.h"
#include "cli/measuring.h"
#include "cli/usage_view.h"

namespace vpmuctl {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// The hypervisor pauses the domain.  This is only how soon we hear of it.
constexpr std::chrono::nanoseconds kPollInterval = 50ms;

EventSelection guest_event(Hypervisor& hypervisor, const Arguments& arguments) {
  const std::string text = arguments.text_or("--event", "cycles");
  EventSelection event = parse_event_selection(hypervisor, text);
  if (event.hypervisor && text.find(':') != std::string::npos) {
    throw Error(Status::kUsage, "a breakpoint counts only the guest's own events; leave out :h");
  }
  return event;
}

BreakStatus await(Profiler& profiler, const RunningDomain& domain, Interruption& interruption,
                  std::optional<std::chrono::nanoseconds> timeout) {
  const auto end = timeout ? Clock::now() + *timeout : Clock::time_point::max();
  for (;;) {
    const bool interrupted = interruption.wait(std::min(kPollInterval, end - Clock::now()));
    const BreakStatus status = profiler.break_status(domain);
    if (status.state != BreakState::kArmed || interrupted || Clock::now() >= end) {
      return status;
    }
  }
}

void require_hit(const BreakStatus& status, const std::string& progress) {
  switch (status.state) {
    case BreakState::kHit:
      return;
    case BreakState::kDisplaced:
      throw Error(Status::kDomainState, "the guest took the breakpoint's counter after {}",
                  progress);
    case BreakState::kArmed:
      throw Error(Status::kNotReached, "the breakpoint was removed after {}", progress);
    case BreakState::kNone:
      throw Error(Status::kNotReached,
                  "the breakpoint lapsed: vpmuctl or libvirt was held up for {} seconds",
                  kBreakLeaseSeconds);
  }
}

Report break_after(const Environment& environment, const Arguments& arguments) {
  const uint64_t after = count_option(arguments, "--after").value_or(0);
  const auto timeout = seconds_option(arguments, "--timeout");
  const Inventory inventory = open_inventory_to_measure(environment, arguments);
  const EventSelection event = guest_event(*environment.hypervisor, arguments);
  const RunningDomain domain = inventory.find_to_measure(arguments.text("DOMAIN"));
  const DomainIdentity identity{
      .id = domain.id, .uuid = domain.uuid, .name = inventory.name(domain.id, domain.uuid)};
  const std::string label = quote_if_needed(identity.name);
  Profiler& profiler = environment.hypervisor->profiler();
  const bool is_managed = inventory.managed(domain).has_value();
  Interruption interruption;
  try {
    if (after > kMaxBreakCount) {
      throw Error(Status::kLimit, "{} {} are too many; the most is {}", after, event.name,
                  kMaxBreakCount);
    }
    profiler.set_break(domain, event, after);
    const bool hit = await(profiler, domain, interruption, timeout).state == BreakState::kHit;
    const auto [status, paused_by, resume] = profiler.end_break(domain, hit, is_managed, [&] {
      return open_inventory_to_measure(environment, arguments).managed(domain);
    });
    const std::string counted = with_commas(status.counted);
    require_hit(status, fmt::format("{} of {} {}", counted, with_commas(after), event.name));
    return {fmt::format("Paused {} after {} {}. To continue it: {} {}\n", label, counted,
                        event.name, resume, domain.id),
            Json::object({{"domain", identity_json(identity)},
                          {"event", event.name},
                          {"after", after},
                          {"counted", status.counted},
                          {"paused_by", paused_by}})};
  } catch (const Error& error) {
    throw Error(error.status(), "{}: {}", label, error.what());
  }
}

}  // namespace

Command break_command() {
  return {
      .name = "break",
      .summary = "Pause a domain once it has caused a number of events",
      .parameters = {domain_operand(Completion::kRunningDomain),
                     {.name = "--event",
                      .help = "The default is cycles; :u and :k filter by mode",
                      .value = "EVENT",
                      .short_name = "-e",
                      .completion = Completion::kEvents},
                     {.name = "--after",
                      .help = "How many, from now and over all its vCPUs",
                      .value = "N",
                      .required = true},
                     {.name = "--timeout", .help = "Give up after this long", .value = "SECONDS"}},
      .examples = {"break web -e cycles --after 2G",
                   "break db -e instructions:u --after 1,000,000 --timeout 30"},
      .run = break_after,
  };
}

}  // namespace vpmuctl
