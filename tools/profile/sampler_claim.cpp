// SPDX-License-Identifier: MIT
#include "profile/sampler_claim.h"

#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>

#include "base/log.h"
#include "base/text.h"

namespace vpmuctl {
namespace {

struct ClaimFile {
  SamplerToken token = 0;
  uint64_t starting_pid = 0;
};

}  // namespace

// Mode 0600, since anyone who can open the file can hold the lock.
SamplerClaim::SamplerClaim(Sampler& sampler, const SamplingOptions& options,
                           const std::string& owner, const std::string& lock_path)
    : sampler_(sampler),
      file_(open(lock_path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600)) {
  if (file_.get() < 0) {
    throw file_error("open", lock_path, errno);
  }
  const auto pid = static_cast<uint32_t>(getpid());
  const SamplerToken dead = try_lock() ? dead_owners_token() : 0;
  store(dead, pid);
  // Even without the lock: its holder may have been suspended for longer than its lease.
  const auto token = sampler.start(options, {pid, owner}, dead);
  store(token.value_or(dead));
  if (!token) {
    const SamplerOwner other = sampler.status(0).owner;
    const auto domain = sampler.domain();
    throw Error(Status::kBusy, "the sampler{} is busy: {} (pid {}) owns it",
                domain ? " of " + quote_if_needed(domain->name) : "", quote(other.name), other.pid);
  }
  token_ = *token;
}

SamplerClaim::~SamplerClaim() {
  try {
    if (sampler_.stop(token_)) {
      sampler_.release(token_);
    }
  } catch (const std::exception& error) {
    log_warning(error.what());
  }
}

std::optional<SamplerStatus> SamplerClaim::renew() {
  SamplerStatus status = sampler_.status(token_);
  if (!status.owned || status.token != token_) {
    return std::nullopt;
  }
  if (!locked_ && try_lock()) {
    store(token_);
  }
  return status;
}

bool SamplerClaim::try_lock() {
  locked_ = flock(file_.get(), LOCK_EX | LOCK_NB) == 0;
  return locked_;
}

SamplerToken SamplerClaim::dead_owners_token() const {
  ClaimFile last;
  if (pread(file_.get(), &last, sizeof last, 0) < 0 || last.starting_pid == 0) {
    return last.token;
  }
  const SamplerStatus status = sampler_.status(0);
  return status.owner.pid == last.starting_pid ? status.token : last.token;
}

void SamplerClaim::store(SamplerToken token, uint32_t starting_pid) const {
  const ClaimFile content{token, starting_pid};
  if (locked_ && pwrite(file_.get(), &content, sizeof content, 0) != sizeof content) {
    log_warning("cannot store the sampler's token; if killed, we keep the sampler for a minute");
  }
}

}  // namespace vpmuctl
