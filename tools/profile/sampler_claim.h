// SPDX-License-Identifier: MIT
#pragma once

#include <optional>
#include <string>

#include "base/file.h"
#include "host/profiler.h"

namespace vpmuctl {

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

  // Renews the lease.  Returns nothing once it has lapsed.
  std::optional<SamplerStatus> renew();
  void stop() { sampler_.stop(token_); }

 private:
  bool try_lock();
  SamplerToken dead_owners_token() const;
  void store(SamplerToken token, uint32_t starting_pid = 0) const;

  Sampler& sampler_;
  Descriptor file_;
  bool locked_ = false;
  SamplerToken token_ = 0;
};

}  // namespace vpmuctl
