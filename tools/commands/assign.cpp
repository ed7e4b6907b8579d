// SPDX-License-Identifier: MIT
#include "base/error.h"
#include "cli/change_command.h"
#include "cli/measuring.h"
#include "host/qemu_device.h"

namespace vpmuctl {
namespace {

Policy read_policy(const Arguments& arguments, const EventCatalog& catalog) {
  Policy policy;
  policy.counters = *arguments.number("--counters");
  policy.physical = arguments.number("--physical");
  policy.direct = arguments.has("--direct");
  policy.max_irq_rate = count_option(arguments, "--max-irq-rate");
  policy.filter = arguments.has("--allow") ? Filter::kAllow : Filter::kDeny;
  const std::string option = std::string("--") + policy.filter_name();
  policy.events = catalog.parse(arguments.list(option));
  if (arguments.has(option) && policy.events.empty()) {
    throw Error(Status::kUsage, "{} needs at least one event", option);
  }
  return policy;
}

Report assign(const Environment& environment, const Arguments& arguments) {
  const Policy policy = read_policy(arguments, environment.hypervisor.catalog());
  if (SharedHost* host = environment.hypervisor.shared()) {
    check_policy(policy, host->pmu());
  } else {
    check_direct(policy, any_qemu_pmu());  // The rest depends on the domain's own QEMU.
  }
  return run_change(environment, arguments, policy);
}

}  // namespace

Command assign_command() {
  return {
      .name = "assign",
      .summary = "Give a domain counters, replacing its whole assignment",
      .parameters = change_parameters({
          {.name = "--counters",
           .help = "Event counters that the guest sees; on QEMU, that may count at once",
           .value = "N",
           .required = true},
          {.name = "--physical",
           .help = "Rotate them over M physical counters, giving estimates",
           .value = "M"},
          {.name = "--direct",
           .help = "Let the guest reach them without a trap, and hold the whole PMU"},
          {.name = "--allow",
           .help = "Count only these events",
           .value = "EVENTS",
           .repeatable = true,
           .completion = Completion::kEvents},
          {.name = "--deny",
           .help = "Count all events but these",
           .value = "EVENTS",
           .repeatable = true,
           .excludes = {"--allow"},
           .completion = Completion::kEvents},
          {.name = "--max-irq-rate",
           .help = "Delay a vCPU's counter interrupts beyond this rate",
           .value = "HZ"},
      }),
      .examples = {"assign web --counters 4 --config",
                   "assign web --counters 12 --physical 3 --live --config",
                   "assign web --counters 4 --direct --config",
                   "assign web --counters 4 --deny cache-misses,BR_MIS_PRED,0x17 --live",
                   "assign 7f3c1b52-9d0e-4a67-8c21-5e4b6a90d1f3 --counters 4",
                   "-c qemu:///session assign power --counters 6 --config"},
      .run = assign,
  };
}

}  // namespace vpmuctl
