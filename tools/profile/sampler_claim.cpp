// SPDX-License-Identifier: MIT
#include "profile/sampler_claim.h"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <sys/file.h>

#include <cerrno>
#include <thread>

#include "base/text.h"

namespace vpmuctl {
namespace {

struct ClaimFile {
  SamplerToken token = 0;
  uint64_t starting_pid = 0;
};

Error sampler_is_busy(const Sampler& sampler, const SamplerOwner& other) {
  const auto domain = sampler.domain();
  return {Status::kBusy, "the sampler{} is busy: {} (pid {}) owns it",
          domain ? " of " + quote_if_needed(domain->name) : "", quote(other.name), other.pid};
}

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
  if (!token && owner != kRecordOwner) {
    throw sampler_is_busy(sampler, sampler.status(0).owner);
  }
  token_ = token ? *token : take_from_scrape(options, {pid, owner});
}

// The first start makes the sampler ours, but the scrape may be in a pass over the rings, and move
// their tails.  The second, once it has let go of the lock or been held up, makes the rings clean.
SamplerToken SamplerClaim::take_from_scrape(const SamplingOptions& options,
                                            const SamplerOwner& owner) {
  constexpr int kTries = 5;  // One scrape may end, and the next begin, between two calls.
  std::optional<SamplerToken> token;
  for (int tries = 0; !token; ++tries) {
    const SamplerStatus other = sampler_.status(0);
    if ((other.owned && other.owner.name != kScrapeOwner) || tries == kTries) {
      throw sampler_is_busy(sampler_, other.owner);
    }
    token = sampler_.start(options, owner, other.token);
  }
  const auto end = std::chrono::steady_clock::now() + 2 * kRenewalIsFresh;
  while (!try_lock() && std::chrono::steady_clock::now() < end) {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  store(*token, owner.pid);
  token = sampler_.start(options, owner, *token);
  store(token.value_or(0));
  if (!token) {
    throw sampler_is_busy(sampler_, sampler_.status(0).owner);
  }
  return *token;
}

SamplerClaim::~SamplerClaim() {
  try {
    if (sampler_.stop(token_)) {
      sampler_.release(token_);
    }
  } catch (const std::exception& error) {
    spdlog::warn(error.what());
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
    spdlog::warn("cannot store the sampler's token; if killed, we keep the sampler for a minute");
  }
}

}  // namespace vpmuctl
