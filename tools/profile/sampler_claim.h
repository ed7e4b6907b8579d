// SPDX-License-Identifier: MIT
#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "base/file.h"
#include "host/profiler.h"

namespace vpmuctl {

// Owners' names.  A recording takes the sampler from a scrape, which will come again.
inline constexpr const char* kRecordOwner = "vpmuctl record";
inline constexpr const char* kScrapeOwner = "vpmuctl serve";

// An owner leaves the rings alone once its last renewal is this old.  The next waits longer.
inline constexpr std::chrono::seconds kRenewalIsFresh{1};

// Ownership of a sampler, from starting it to releasing it.
//
// The hypervisor can't see a process die.  So the owner keeps its token in a file that it holds
// locked, and whoever gets that lock knows that the token's holder is dead.  Until it has a
// token, its process id stands in.
class SamplerClaim {
 public:
  SamplerClaim(Sampler& sampler, const SamplingOptions& options, const std::string& owner,
               const std::string& lock_path);
  ~SamplerClaim();

  // Renews the lease.  Returns nothing once it has lapsed, or the sampler has been taken.
  std::optional<SamplerStatus> renew();
  void stop() { sampler_.stop(token_); }

 private:
  SamplerToken take_from_scrape(const SamplingOptions& options, const SamplerOwner& owner);
  bool try_lock();
  SamplerToken dead_owners_token() const;
  void store(SamplerToken token, uint32_t starting_pid = 0) const;

  Sampler& sampler_;
  Descriptor file_;
  bool locked_ = false;
  SamplerToken token_ = 0;
};

}  // namespace vpmuctl
