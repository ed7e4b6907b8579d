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
  const std::string text = arguments.has("--event") ? arguments.text("--event") : "cycles";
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

struct Ending {
  BreakStatus status;
  bool libvirt_resumes = false;
};

// The hypervisor's pause passes to libvirt, or else ends.  libvirt would say that the domain runs,
// and could not resume it.
Ending hand_to_libvirt(Profiler& profiler, const LibvirtDomain& managed,
                       const RunningDomain& domain) {
  // libvirt pauses only a domain that it believes to run.
  const bool suspends = !managed.paused();
  if (suspends) {
    managed.suspend();
  }
  // Xen counts pauses, and libvirt's resume undoes one.  If libvirt believes that it holds one and
  // does not, as after `xl unpause`, the hit's stands in for it.
  const bool unpause = profiler.break_status(domain).other_pause || !managed.paused();
  const BreakStatus status = profiler.clear_break(domain, unpause);
  if (status.state != BreakState::kHit && suspends) {
    managed.resume();
  }
  return {status, true};
}

// A hit since the last look is undone.
Ending give_up(Profiler& profiler, const RunningDomain& domain) {
  BreakStatus status = profiler.clear_break(domain, /*unpause=*/true);
  status.state = status.state == BreakState::kHit ? BreakState::kArmed : status.state;
  return {status};
}

Ending end_break(const Environment& environment, const Arguments& arguments,
                 const RunningDomain& domain, bool was_managed, bool hit) {
  Profiler& profiler = environment.hypervisor.profiler();
  if (profiler.pauses_through_libvirt()) {
    return {profiler.clear_break(domain, /*unpause=*/false), true};
  }
  if (was_managed && !hit) {
    return give_up(profiler, domain);
  }
  try {
    // By a new connection, since libvirtd may have started or restarted during the wait.
    const Directory directory = open_directory(environment, arguments);
    if (const auto managed = directory.managed(domain)) {
      return hit ? hand_to_libvirt(profiler, *managed, domain) : give_up(profiler, domain);
    }
    if (was_managed) {
      throw Error(Status::kNoLibvirt, "libvirtd does not answer for it");
    }
  } catch (const Error& error) {
    give_up(profiler, domain);
    throw Error(error.status(), "it runs on, since libvirt could not pause it: {}", error.what());
  }
  return {profiler.clear_break(domain, /*unpause=*/false)};
}

// A QEMU domain's id means nothing without its connection.
std::string virsh(Hypervisor& hypervisor) {
  return hypervisor.shared() != nullptr ? "virsh"
                                        : "virsh -c " + shell_word(hypervisor.libvirt("").uri());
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
  const Directory directory = open_directory(environment, arguments);
  const EventSelection event = guest_event(environment.hypervisor, arguments);
  const RunningDomain domain = directory.find(arguments.text("DOMAIN"));
  const DomainIdentity identity{
      .id = domain.id, .uuid = domain.uuid, .name = directory.name(domain.id, domain.uuid)};
  const std::string label = quote_if_needed(identity.name);
  Profiler& profiler = environment.hypervisor.profiler();
  const bool is_managed = directory.managed(domain).has_value();
  Interruption interruption;
  try {
    profiler.set_break(domain, event, after);
    const bool hit = await(profiler, domain, interruption, timeout).state == BreakState::kHit;
    const auto [status, by_libvirt] = end_break(environment, arguments, domain, is_managed, hit);
    const std::string counted = with_commas(status.counted);
    require_hit(status, fmt::format("{} of {} {}", counted, with_commas(after), event.name));
    return {fmt::format(
                "Paused {} after {} {}. To continue it: {} {}\n", label, counted, event.name,
                by_libvirt ? virsh(environment.hypervisor) + " resume" : "xl unpause", domain.id),
            Json::object({{"domain", identity_json(identity)},
                          {"event", event.name},
                          {"after", after},
                          {"counted", status.counted},
                          {"paused_by", by_libvirt ? "libvirt" : "xen"}})};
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
