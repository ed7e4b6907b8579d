// SPDX-License-Identifier: MIT
#include "backends/qemu/monitor.h"

#include <libvirt/libvirt-qemu.h>
#include <spdlog/spdlog.h>

#include <chrono>
#include <cstdlib>
#include <thread>

#include "base/text.h"

namespace vpmuctl {

std::string Monitor::label() const { return quote_if_needed(domain_.name()); }

JsonField Monitor::call(const char* command, const Json& arguments) const {
  if (auto result = try_call(command, arguments)) {
    return std::move(*result);
  }
  throw Error(Status::kBusy, "the QEMU of {} is too busy for {}", label(), command);
}

std::optional<JsonField> Monitor::try_call(const char* command, const Json& arguments) const {
  const Json request = {{"execute", command}, {"arguments", arguments}};
  const JsonField reply(
      parse_json(exchange(format_json(request, /*compact=*/true))),
      Error(Status::kFailed, "the QEMU of {} gave a bad reply to {}", label(), command));
  if (reply["return"].exists()) {
    return reply["return"];
  }
  if (!reply["error"].exists()) {
    throw reply.is_not("a result or an error");
  }
  const std::string kind = reply["error"]["class"].text();
  if (kind == "DeviceNotActive") {
    return std::nullopt;
  }
  require_same_life();
  constexpr size_t kLongestReason = 300;
  const Status status = kind == "DeviceNotFound"    ? Status::kNoVpmu
                        : kind == "CommandNotFound" ? Status::kAbiVersion
                                                    : Status::kFailed;
  throw Error(status, "the QEMU of {} refused {}: {}", label(), command,
              quote(reply["error"]["desc"].text().substr(0, kLongestReason)));
}

void Monitor::require_same_life() const {
  if (!domain_.still_runs()) {
    throw Error(Status::kDomainState, "{} stopped meanwhile", label());
  }
}

std::string Monitor::exchange(const std::string& command) const {
  spdlog::debug("QEMU of {}: {}", label(), command);
  char* reply = nullptr;
  if (virDomainQemuMonitorCommand(domain_.handle(), command.c_str(), &reply, 0) == 0) {
    return std::unique_ptr<char, decltype(&std::free)>(reply, std::free).get();
  }
  const Error error = domain_.failure("reach the QEMU of");
  // A command fails as soon as QEMU has gone, and libvirt notes the domain's end a little later.
  constexpr int kLooks = 20;
  for (int look = 0; look < kLooks; ++look) {
    require_same_life();
    if (error.status() != Status::kFailed) {
      break;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  throw Error(error);
}

}  // namespace vpmuctl
