// SPDX-License-Identifier: MIT
// The assertions in SPARC's own calls. ../context_test.cpp has the rest.
#include <gtest/gtest.h>

#include "guest.h"

namespace fake {
namespace {

TEST(SparcContext, ATrapTakesALoadedVcpuOnItsOwnCpu) {
  Host host;
  SparcGuest guest(host, kNiagara2);
  vpmu_sun4v_guest shared{};
  uint64_t outs[6] = {};
  const auto read = [&] { return vpmu_sparc_read(guest.state(), kPic, false, outs); };
  const auto write = [&] { return vpmu_sparc_write(guest.state(), kPic, false, 0); };
  const auto call = [&] { return vpmu_sun4v_call(guest.state(), &shared, 0x80, outs); };
  const auto post = [&] { return vpmu_sparc_interrupt_posted(guest.state()); };
  EXPECT_EQ(misuse_in(read), "vpmu_sparc_read: the vCPU is not loaded");
  EXPECT_EQ(misuse_in(write), "vpmu_sparc_write: the vCPU is not loaded");
  EXPECT_EQ(misuse_in(call), "vpmu_sun4v_call: the vCPU is not loaded");

  host.switch_to(&guest);
  const Host other;
  EXPECT_EQ(
      misuse_in(post),
      "vpmu_sparc_interrupt_posted: the vpmu_cpu, or the loaded vCPU, belongs to another CPU");
}

}  // namespace
}  // namespace fake
