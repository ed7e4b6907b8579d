// SPDX-License-Identifier: MIT
// Runs a command in one of the lab's guests, and relays its output and status.

#include <unistd.h>

#include <array>
#include <chrono>
#include <cstdio>
#include <stdexcept>

#include "channel.hpp"

namespace lab {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr int kOwnFailure = 125;  // As timeout(1) and env(1) have it.
constexpr const char* kUsage =
    "usage: guest-run NAME COMMAND [ARGUMENT...]\n"
    "Runs COMMAND in the started guest NAME, without input, once the guest has booted.\n"
    "Exits with the status of COMMAND, or 125 if guest-run itself fails.\n";

// During a reboot there is a moment when no domain has the name.
constexpr auto kRebootGap = 10s;
constexpr auto kBootTime = 120s;

int milliseconds_until(Clock::time_point deadline) {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
  return static_cast<int>(std::max(left, 0ms).count());
}

class Guest {
 public:
  explicit Guest(std::string name) : name_(std::move(name)) { store_.watch("/local/domain"); }

  int run(const std::string& command) {
    for (;;) {
      const std::string domid = wait_for_agent();
      const std::string path = home(domid) + "/" + kRequests + "/" + std::to_string(getpid());
      Channel channel(
          libxenvchan_server_init(nullptr, std::stoi(domid), path.c_str(), kRingSize, kRingSize));
      channel.send(Kind::kCommand, command);
      if (receive(channel, domid, Clock::now() + kBootTime)) {
        return relay(channel, domid);
      }
      if (is_ready(domid)) {
        fail("does not answer; is it paused?");
      }
      // It went down before it took the command, and may be rebooting.
    }
  }

 private:
  static std::string home(const std::string& domid) { return "/local/domain/" + domid; }

  [[noreturn]] void fail(const std::string& reason) const {
    throw std::runtime_error("guest '" + name_ + "' " + reason);
  }

  bool is_ready(const std::string& domid) {
    return store_.read(home(domid) + "/" + kReady).has_value();
  }

  std::optional<std::string> find_domid() {
    unsigned count = 0;
    const Malloced<char*> domids(xs_directory(store_.get(), XBT_NULL, "/local/domain", &count));
    require(domids != nullptr, "cannot list the domains");
    for (const char* domid : std::span(domids.get(), count)) {
      if (store_.read(home(domid) + "/name") == name_) {
        return domid;
      }
    }
    return std::nullopt;
  }

  std::string wait_for_agent() {
    const Clock::time_point start = Clock::now();
    for (;;) {
      const std::optional<std::string> domid = find_domid();
      if (domid == "0") {
        fail("is this domain");
      }
      if (domid && is_ready(*domid)) {
        return *domid;
      }
      std::array sources{store_.source()};
      const auto deadline = domid ? start + kBootTime : Clock::now() + kRebootGap;
      if (!wait_for_input(sources, milliseconds_until(deadline))) {
        fail(domid ? "has not started the lab's agent; see its console log in /var/log/xen"
                   : "is not running");
      }
      store_.next_change();
    }
  }

  // Nothing if the guest or its agent has gone, or the deadline has passed.
  std::optional<Frame> receive(Channel& channel, const std::string& domid,
                               std::optional<Clock::time_point> deadline = {}) {
    while (!channel.has_frame() && channel.is_open()) {
      std::array sources{channel.source(), store_.source()};
      if (!wait_for_input(sources, deadline ? milliseconds_until(*deadline) : -1)) {
        return std::nullopt;
      }
      if (sources[0].revents != 0) {
        channel.acknowledge();
      } else if (store_.next_change(); !is_ready(domid)) {
        return std::nullopt;  // A destroyed domain does not close its end.
      }
    }
    return channel.receive();
  }

  int relay(Channel& channel, const std::string& domid) {
    while (const std::optional<Frame> frame = receive(channel, domid)) {
      const std::string& bytes = frame->payload;
      if (frame->kind == Kind::kExit) {
        return static_cast<unsigned char>(bytes[0]);
      }
      std::FILE* stream = frame->kind == Kind::kStdout ? stdout : stderr;
      require(std::fwrite(bytes.data(), 1, bytes.size(), stream) == bytes.size() &&
                  std::fflush(stream) == 0,
              "cannot write the output");
    }
    fail("went away before the command ended");
  }

  std::string name_;
  Store store_;
};

std::string pack(std::span<char*> arguments) {
  std::string command;
  for (const char* argument : arguments) {
    command.append(argument).push_back('\0');
  }
  if (command.size() > kMaxPayload) {
    throw std::runtime_error("the command is longer than " + std::to_string(kMaxPayload) +
                             " bytes");
  }
  return command;
}

}  // namespace
}  // namespace lab

int main(int argc, char** argv) try {
  const std::span arguments(argv, argc);
  if (argc < 3) {
    const bool asked = argc == 2 && std::string_view(arguments[1]) == "--help";
    std::fputs(lab::kUsage, asked ? stdout : stderr);
    return asked ? 0 : lab::kOwnFailure;
  }
  return lab::Guest(arguments[1]).run(lab::pack(arguments.subspan(2)));
} catch (const std::exception& error) {
  std::fprintf(stderr, "guest-run: %s\n", error.what());
  return lab::kOwnFailure;
}
