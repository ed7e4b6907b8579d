// SPDX-License-Identifier: MIT
// A slot counts an instruction at any step of the library.
#include "guest.h"
#include "sweep_bank.h"

namespace fake {
namespace {

constexpr uint64_t kBothCount = kNiagara2.upper | kNiagara2.lower | kTraceSupervisor;

// One half is an instruction short of its overflow, and the other of its slot's carry.
void expect_right_at_every_step(const std::function<uint64_t(SparcGuest&)>& operation) {
  for (const uint64_t counts : {pic(-1, 0x7fffffff), pic(0x7fffffff, -1)}) {
    for (const unsigned physical : {2, 1}) {
      const auto run = [&](Trial& trial) {
        Host host;
        SparcGuest guest(host, kNiagara2, policy_of(2, physical));
        guest.start(kBothCount, counts);
        host.now += 1'000'000;  // A turn.
        run_trial(guest, trial, [&] { trial.outcome.push_back(operation(guest)); });
      };
      EXPECT_TRUE(sweep(run, /*may_halt=*/true)) << "PIC " << counts << ", share " << physical;
    }
  }
}

TEST(Tick, CountsBeforeOrAfterARead) {
  for (const unsigned number : {kPic, kPcr}) {
    SCOPED_TRACE(number);
    expect_right_at_every_step([=](SparcGuest& guest) { return guest.read(number); });
  }
}

TEST(Tick, CountsBeforeOrAfterAWrite) {
  for (const auto& write : {std::pair<unsigned, uint64_t>{kPic, pic(0x100, 0x100)},
                            {kPic, pic(-1, -1)},
                            {kPcr, 0},
                            {kPcr, kNiagara2.lower | kTraceSupervisor}}) {
    SCOPED_TRACE(testing::PrintToString(write));
    expect_right_at_every_step([=](SparcGuest& guest) {
      guest.write(write.first, write.second);
      return 0;
    });
  }
}

TEST(Tick, CountsBeforeOrAfterACallOfThePorts) {
  for (const auto& operation : kPortOperations) {
    SCOPED_TRACE(&operation - kPortOperations);
    expect_right_at_every_step([=](SparcGuest& guest) {
      operation(guest);
      return 0;
    });
  }
}

}  // namespace
}  // namespace fake
