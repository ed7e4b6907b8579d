// SPDX-License-Identifier: MIT
#include "cli/command.h"

#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "base/text.h"
#include "domain/domain.h"
#include "host/qemu.h"

namespace vpmuctl {
namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

// QEMU's domains need no root.  Others' locks go where libvirt keeps their session's sockets.
std::string qemu_lock_path(const Environment& environment) {
  if (!environment.qemu_lock_path.empty() || geteuid() == 0) {
    return environment.qemu_lock_path.empty() ? environment.lock_path : environment.qemu_lock_path;
  }
  std::filesystem::path folder = variable("XDG_RUNTIME_DIR");
  folder = folder.empty() ? variable("XDG_CACHE_HOME") : folder.string();
  folder = folder.empty() ? variable("HOME") + "/.cache" : folder.string();
  std::error_code told_by_open;
  std::filesystem::create_directories(folder, told_by_open);
  return folder / "vpmuctl.lock";
}

std::unique_ptr<Hypervisor> chosen_qemu(const Arguments& arguments) {
  const std::string uri = libvirt_uri(arguments);
  return is_qemu_uri(uri) && !arguments.has("--no-libvirt") ? make_qemu(uri) : nullptr;
}

}  // namespace

Connection::Connection(const Environment& outer, const Arguments& arguments)
    : qemu_(chosen_qemu(arguments)),
      environment_{qemu_ ? *qemu_ : outer.hypervisor,
                   outer.in,
                   outer.out,
                   outer.err,
                   qemu_ ? qemu_lock_path(outer) : outer.lock_path,
                   outer.lock_patience} {}

std::string libvirt_uri(const Arguments& arguments) {
  if (arguments.has("--connect") && !arguments.text("--connect").empty()) {
    return arguments.text("--connect");
  }
  const std::string uri = variable("VIRSH_DEFAULT_CONNECT_URI");
  return uri.empty() ? variable("LIBVIRT_DEFAULT_URI") : uri;
}

std::optional<uint64_t> Arguments::number(const std::string& name) const {
  return has(name) ? std::optional(require_number(name, text(name))) : std::nullopt;
}

std::string Arguments::list(const std::string& name) const {
  return has(name) ? join(values.at(name), ",") : "";
}

const std::vector<Parameter>& global_options() {
  static const std::vector<Parameter> kOptions = {
      {.name = "--connect",
       .help = "libvirt connection: xen:///system, qemu:///session or qemu:///system",
       .value = "URI",
       .short_name = "-c"},
      {.name = "--no-libvirt",
       .help = "Ask only the hypervisor, on a host that runs xl alone",
       .excludes = {"--connect"}},
      {.name = "--json", .help = "Print JSON"},
      {.name = "--verbose",
       .help = "Log hypercalls, monitor commands and metadata writes",
       .short_name = "-v"},
  };
  return kOptions;
}

Parameter domain_operand(Completion completion) {
  return {.name = "DOMAIN", .help = "Name, id or UUID", .required = true, .completion = completion};
}

Inventory open_inventory(const Environment& environment, const Arguments& arguments) {
  Hypervisor& hypervisor = environment.hypervisor;
  hypervisor.require_usable();  // Its error is the more basic one, and libvirt might prompt for a
                                // password.
  if (arguments.has("--no-libvirt")) {
    return {hypervisor, std::nullopt};
  }
  return {hypervisor, hypervisor.libvirt(libvirt_uri(arguments))};
}

}  // namespace vpmuctl
