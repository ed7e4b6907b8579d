// SPDX-License-Identifier: MIT
// A slot counts an instruction at any step of the library.
#include "guest.h"
#include "sweep_bank.h"

namespace fake {
namespace {

// PMC1 is one short of its condition, and the next instruction is also a time-base event.
void expect_right_at_every_step(const std::function<uint64_t(PpcGuest&)>& operation) {
  constexpr uint64_t kTBEE = 0x00400000;
  for (const uint64_t mmcr0 : {kPMAE | kPMC1CE, kPMAE | kPMC1CE | kFCECE, kPMAE | kTBEE}) {
    for (const unsigned physical : {6, 1}) {
      const auto run = [&](Trial& trial) {
        Host host;
        PpcGuest guest(host, kPower9);
        ASSERT_EQ(guest.set_policy(policy_of(6, physical)), VPMU_OK);
        guest.write(kMmcr1, kPmc1CountsInstructions);
        guest.write(kPmc1, 0x7fffffff);
        guest.write(kMmcr0, mmcr0);
        host.now += 1'000'000;  // A turn.
        run_trial(guest, trial, [&] { trial.outcome.push_back(operation(guest)); });
      };
      EXPECT_TRUE(sweep(run, /*may_halt=*/true)) << "MMCR0 " << mmcr0 << ", share " << physical;
    }
  }
}

TEST(Tick, CountsBeforeOrAfterARead) {
  for (const unsigned number : {kPmc1, kMmcr0}) {
    SCOPED_TRACE(number);
    expect_right_at_every_step([=](PpcGuest& guest) { return guest.read(number); });
  }
}

TEST(Tick, CountsBeforeOrAfterAWrite) {
  for (const auto& write : {std::pair<unsigned, uint64_t>{kPmc1, 0x100},
                            {kPmc1, 0x7fffffff},
                            {kMmcr1, 0},
                            {kMmcr0, 0},
                            {kMmcr0, kFC}}) {
    SCOPED_TRACE(testing::PrintToString(write));
    expect_right_at_every_step([=](PpcGuest& guest) {
      guest.write(write.first, write.second);
      return 0;
    });
  }
}

TEST(Tick, CountsBeforeOrAfterACallOfThePorts) {
  for (const auto& operation : kPortOperations) {
    SCOPED_TRACE(&operation - kPortOperations);
    expect_right_at_every_step([=](PpcGuest& guest) {
      operation(guest);
      return 0;
    });
  }
}

}  // namespace
}  // namespace fake
