// SPDX-License-Identifier: MIT
#include "host/qemu_monitor.h"

#include <chrono>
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
  const Json request = Json::object({{"execute", command}, {"arguments", arguments}});
  const JsonField reply(
      Json::parse(exchange(request.dump(/*compact=*/true))).value_or(Json()),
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
  try {
    return domain_.ask_monitor(command);
  } catch (const Error& error) {
    // A command fails as soon as QEMU has gone, and libvirt notes the domain's end a little later.
    constexpr int kLooks = 20;
    for (int look = 0; look < kLooks; ++look) {
      require_same_life();
      if (error.status() != Status::kFailed) {
        break;
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
    }
    throw;
  }
}

}  // namespace vpmuctl
