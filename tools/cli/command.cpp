// SPDX-License-Identifier: MIT
#include "cli/command.h"

#include <cstdlib>

#include "base/text.h"
#include "domain/domain.h"

namespace vpmuctl {

std::string libvirt_uri(const Arguments& arguments, const char* fallback) {
  if (arguments.has("--connect") && !arguments.text("--connect").empty()) {
    return arguments.text("--connect");
  }
  for (const char* variable : {"VIRSH_DEFAULT_CONNECT_URI", "LIBVIRT_DEFAULT_URI"}) {
    if (const char* uri = std::getenv(variable); uri != nullptr && *uri != '\0') {
      return uri;
    }
  }
  return fallback;
}

std::optional<uint64_t> Arguments::number(const std::string& name) const {
  return has(name) ? std::optional(require_number(name, text(name))) : std::nullopt;
}

std::string Arguments::list(const std::string& name) const {
  return has(name) ? join(values.at(name), ",") : "";
}

const std::vector<Parameter>& global_options() {
  static const std::vector<Parameter> kOptions = {
      {.name = "--connect", .help = "libvirt connection", .value = "URI", .short_name = "-c"},
      {.name = "--no-libvirt",
       .help = "Ask only the hypervisor, on a host that runs xl alone",
       .excludes = {"--connect"}},
      {.name = "--json", .help = "Print JSON"},
      {.name = "--verbose", .help = "Log hypercalls and metadata writes", .short_name = "-v"},
  };
  return kOptions;
}

Parameter domain_operand(Completion completion) {
  return {.name = "DOMAIN", .help = "Name, id or UUID", .required = true, .completion = completion};
}

Inventory open_inventory(const Environment& environment, const Arguments& arguments) {
  Hypervisor& hypervisor = environment.hypervisor;
  hypervisor.host();  // Its error is the more basic one, and libvirt might prompt for a password.
  if (arguments.has("--no-libvirt")) {
    return {hypervisor, std::nullopt};
  }
  const Hypervisor::Traits traits = hypervisor.traits();
  return {hypervisor, Libvirt(libvirt_uri(arguments, traits.libvirt_uri), traits.libvirt_driver)};
}

}  // namespace vpmuctl
