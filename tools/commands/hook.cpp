// SPDX-License-Identifier: MIT
// libvirtd waits for a hook with the domain locked, so a call back into it would deadlock.  All
// that the hook knows of the domain comes from the XML on its standard input.
#include <istream>
#include <sstream>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/command.h"
#include "policy/metadata.h"

namespace vpmuctl {
namespace {

// A host that has fallen back to a hypervisor without vpmu, or has yet to restart into one that
// knows event sets, must still run its guests.
bool can_serve(const std::function<void()>& question, const std::string& label, bool wanted) {
  try {
    question();
    return true;
  } catch (const Error& error) {
    if (wanted) {
      log_warning(fmt::format("{} starts without its counters: {}", label, error.what()));
    }
    return false;
  }
}

// An assignment that can't be carried out stops the start, as any other bad setting would.
Policy startable_policy(const std::string& metadata, const EventCatalog& catalog, const Pmu& host,
                        const std::string& label) {
  try {
    Policy policy = parse_metadata(metadata, catalog);
    check_policy(policy, host);
    return policy;
  } catch (const Error& error) {
    throw Error(error.status(),
                "{}: {}; use vpmuctl assign --replace, or release, with --config --force", label,
                error.what());
  }
}

Report hook(const Environment& environment, const Arguments& arguments) {
  // "start" comes just before the domain is created, also on a reboot or a restore.  "stopped"
  // and "release" follow every stop and every failed start.  A libvirtd that dies before "stopped"
  // has both run by its successor, and "release" makes up for a hook that was killed.  So an entry
  // outlives its domain only if libvirtd dies during the start.  The next start replaces it.
  const std::string& operation = arguments.text("OPERATION");
  if (operation != "start" && operation != "stopped" && operation != "release") {
    return {};
  }
  enable_syslog();  // libvirtd discards the output of a hook that succeeds.
  std::ostringstream xml;
  xml << environment.in.rdbuf();
  const DomainXml domain = parse_domain_xml(xml.str());
  const std::string label = quote_if_needed(arguments.text("NAME"));
  const bool wanted = operation == "start" && domain.metadata;

  Hypervisor& hypervisor = environment.hypervisor;
  SharedHost& xen = *hypervisor.shared();  // Only Xen's driver runs the hook.
  if (!can_serve([&] { hypervisor.require_usable(); }, label, wanted) || domain.uuid == kNilUuid) {
    return {};
  }
  std::optional<Policy> policy;
  if (operation == "start" && can_serve([&] { hypervisor.sets(); }, label, wanted)) {
    if (wanted) {
      policy = startable_policy(*domain.metadata, hypervisor.catalog(), hypervisor.pmu(), label);
    } else if (xen.assignment(domain.uuid)) {
      log_warning(label + " has no vpmu metadata, so the assignment made for its UUID is dropped");
    }
  }
  xen.set_assignment(domain.uuid, policy);
  return {};
}

}  // namespace

Command hook_command() {
  return {.name = "hook",
          .summary = "Serve libvirt's hook, with the domain's XML on standard input",
          .parameters = {{.name = "NAME", .help = "The domain's name", .required = true},
                         {.name = "OPERATION", .help = "libvirt's operation", .required = true}},
          .run = hook,
          .internal = true};
}

}  // namespace vpmuctl
