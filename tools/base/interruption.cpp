// SPDX-License-Identifier: MIT
#include "base/interruption.h"

#include <poll.h>
#include <sys/signalfd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

namespace vpmuctl {
namespace {

int catch_signals(std::initializer_list<int> wake, sigset_t& before) {
  sigset_t caught;
  sigemptyset(&caught);
  sigaddset(&caught, SIGINT);
  sigaddset(&caught, SIGTERM);
  struct sigaction hangup {};
  sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler != SIG_IGN) {  // A blocked signal arrives even under nohup.
    sigaddset(&caught, SIGHUP);
  }
  for (const int signal : wake) {
    sigaddset(&caught, signal);
  }
  const int fd = signalfd(-1, &caught, SFD_NONBLOCK | SFD_CLOEXEC);
  if (fd < 0) {
    throw Error(Status::kFailed, "cannot catch signals: {}", std::strerror(errno));
  }
  pthread_sigmask(SIG_BLOCK, &caught, &before);
  return fd;
}

void end_if_output_is_closed(int signal) {
  const int error = errno;
  if (pollfd output = {STDOUT_FILENO, 0, 0}; poll(&output, 1, 0) > 0) {
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  }
  errno = error;
}

}  // namespace

void survive_broken_sockets() {
  if (std::signal(SIGPIPE, end_if_output_is_closed) == SIG_IGN) {
    std::signal(SIGPIPE, SIG_IGN);
  }
}

Interruption::Interruption(std::initializer_list<int> wake)
    : signals_(catch_signals(wake, before_)) {}

Interruption::~Interruption() {
  wait({});  // A second Ctrl-C must not kill us before the result is printed.
  pthread_sigmask(SIG_SETMASK, &before_, nullptr);
}

bool Interruption::wait(std::chrono::nanoseconds time, int input) {
  using namespace std::chrono_literals;
  time = requested_ ? 0ns : std::max(time, 0ns);
  const timespec timeout = {static_cast<time_t>(time / 1s), static_cast<long>((time % 1s).count())};
  std::array<pollfd, 2> sources = {{{signals_.get(), POLLIN, 0}, {input, POLLIN, 0}}};
  ppoll(sources.data(), sources.size(), &timeout, nullptr);
  for (signalfd_siginfo info{}; read(signals_.get(), &info, sizeof info) > 0;) {
    requested_ |= info.ssi_signo == SIGINT || info.ssi_signo == SIGTERM || info.ssi_signo == SIGHUP;
  }
  return requested_;
}

}  // namespace vpmuctl
