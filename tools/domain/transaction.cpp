// SPDX-License-Identifier: MIT
#include "domain/transaction.h"

#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>
#include <csignal>
#include <span>
#include <thread>

#include "base/error.h"
#include "base/text.h"

namespace vpmuctl {
namespace {

constexpr std::chrono::milliseconds kLockPoll{20};

class DeferredSignals {
 public:
  DeferredSignals() {
    sigset_t deferred;
    sigemptyset(&deferred);
    for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
      sigaddset(&deferred, signal);
    }
    pthread_sigmask(SIG_BLOCK, &deferred, &before_);
  }
  ~DeferredSignals() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

// Returns why steps could not be undone.
std::vector<std::string> undo_all(std::span<const Step> steps) {
  std::vector<std::string> failures;
  for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
    try {
      if (step->undo) {
        step->undo();
      }
    } catch (const std::exception& error) {
      failures.emplace_back(error.what());
    }
  }
  return failures;
}

}  // namespace

// Mode 0600, since anyone who can open the file can hold the lock.
HostLock::HostLock(const std::string& path, std::chrono::milliseconds patience)
    : file_(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600)) {
  if (file_.get() < 0) {
    throw file_error("open", path, errno);
  }
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (flock(file_.get(), LOCK_EX | LOCK_NB) != 0) {
    if (std::chrono::steady_clock::now() >= deadline) {
      throw Error(Status::kBusy, "another vpmuctl still holds {}; try again", path);
    }
    std::this_thread::sleep_for(kLockPoll);
  }
}

void apply_all(const std::vector<Step>& steps) {
  const DeferredSignals deferred;
  for (size_t i = 0; i < steps.size(); ++i) {
    try {
      steps[i].apply();
    } catch (const std::exception& error) {
      const auto failures = undo_all(std::span(steps).first(i + 1));
      if (failures.empty()) {
        throw;
      }
      throw Error(Status::kPartialChange, "{}; undoing the change failed too: {}", error.what(),
                  join(failures, "; "));
    }
  }
}

}  // namespace vpmuctl
