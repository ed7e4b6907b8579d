// SPDX-License-Identifier: MIT
// Runs in the lab's guests, and carries out the commands of guest-run.

#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <vector>

#include "channel.hpp"

namespace lab {
namespace {

constexpr const char* kShutdownRequest = "control/shutdown";

// Made of sockets: given a real pipe, perf record writes its data there instead of to perf.data.
struct Pipe {
  Pipe() {
    std::array<int, 2> ends{};
    require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0, "socketpair");
    reader = ends[0];
    writer = ends[1];
  }
  int reader;
  int writer;
};

[[noreturn]] void execute(std::string& command, const Pipe& out, const Pipe& err) {
  std::vector<char*> arguments;
  for (size_t at = 0; at < command.size(); at += std::strlen(&command[at]) + 1) {
    arguments.push_back(&command[at]);
  }
  arguments.push_back(nullptr);
  setsid();
  dup2(out.writer, STDOUT_FILENO);
  dup2(err.writer, STDERR_FILENO);
  execvp(arguments[0], arguments.data());
  const int status = errno == ENOENT ? 127 : 126;
  std::fprintf(stderr, "guest-run: %s: %s\n", arguments[0], std::strerror(errno));
  _exit(status);
}

// Sends what the pipe holds now. A background process may add more for ever.
void forward(Channel& channel, Kind kind, const Pipe& pipe) {
  int waiting = 0;
  require(ioctl(pipe.reader, FIONREAD, &waiting) == 0, "ioctl");
  while (waiting > 0) {
    std::string bytes(std::min<size_t>(waiting, kMaxPayload), '\0');
    const ssize_t size = read(pipe.reader, bytes.data(), bytes.size());
    require(size > 0, "read");
    channel.send(kind, std::string_view(bytes).substr(0, size));
    waiting -= static_cast<int>(size);
  }
}

void serve(const std::string& path) {
  Channel channel(libxenvchan_client_init(nullptr, 0, path.c_str()));
  std::optional<Frame> command = channel.receive();
  if (!command || !channel.send(Kind::kStarted)) {
    return;
  }
  const Pipe out;
  const Pipe err;
  const pid_t child = fork();
  require(child >= 0, "fork");
  if (child == 0) {
    execute(command->payload, out, err);
  }
  const auto exited = static_cast<int>(syscall(SYS_pidfd_open, child, 0));
  require(exited >= 0, "pidfd_open");

  std::array sources{channel.source(), pollfd{exited, POLLIN, 0}, pollfd{out.reader, POLLIN, 0},
                     pollfd{err.reader, POLLIN, 0}};
  while (sources[1].revents == 0) {
    if (!channel.is_open()) {
      kill(child, SIGKILL);  // It may not have its own process group yet.
      kill(-child, SIGKILL);
      return;
    }
    wait_for_input(sources);
    if (sources[0].revents != 0) {
      channel.acknowledge();
    }
    forward(channel, Kind::kStdout, out);
    forward(channel, Kind::kStderr, err);
  }
  int status = 0;
  require(waitpid(child, &status, 0) == child, "waitpid");
  const int code = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  channel.send(Kind::kExit, std::string(1, static_cast<char>(code)));
}

// Returns in a new process for each request, with the path of its vchan.
std::string accept_requests() {
  constexpr std::string_view kLastKey = "/event-channel";
  std::signal(SIGCHLD, SIG_IGN);
  static Store& store = *new Store;  // Never closed: the processes share its connection.
  store.watch(kShutdownRequest);
  store.next_change();
  store.watch(kRequests);
  require(xs_write(store.get(), XBT_NULL, kReady, "", 0), "cannot write to XenStore");

  // `virsh reboot` returns before the guest is down. The next command is for the next boot.
  for (std::string path; (path = store.next_change()) != kShutdownRequest;) {
    if (path.ends_with(kLastKey) && fork() == 0) {
      std::signal(SIGCHLD, SIG_DFL);
      return path.substr(0, path.size() - kLastKey.size());
    }
  }
  for (;;) {
    pause();
  }
}

}  // namespace
}  // namespace lab

int main() try {
  lab::serve(lab::accept_requests());
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "guest-agent: %s\n", error.what());
  return 1;
}
