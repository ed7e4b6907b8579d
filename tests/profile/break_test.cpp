// SPDX-License-Identifier: MIT
#include <cerrno>

#include "measuring_fixture.h"

namespace vpmuctl {
namespace {

class Break : public MeasuringTest {
 protected:
  // The breakpoint is in this state by the time of the hypercall `cmd`.
  void becomes(uint16_t id, uint32_t state, uint32_t cmd = XEN_VPMU_break_get) {
    xen_.intercept = [=, this](const xen_vpmu_op& op) {
      if (op.cmd == cmd) {
        xen_.guests.at(id).breakpoint.state = state;
        xen_.guests.at(id).breakpoint.counted = 1'000'042;
        xen_.guests.at(id).breakpoint.pauses = 1 + toolstack_pauses_;
      }
      return 0;
    };
  }

  static int libvirt_state(const char* name) {
    const std::shared_ptr<virConnect> connection(virConnectOpen("test:///default"),
                                                 virConnectClose);
    const std::shared_ptr<virDomain> domain(virDomainLookupByName(connection.get(), name),
                                            virDomainFree);
    int state = 0;
    virDomainGetState(domain.get(), &state, nullptr, 0);
    return state;
  }

  unsigned toolstack_pauses_ = 1;
};

TEST_F(Break, HandsThePauseToLibvirt) {
  becomes(web_, XEN_VPMU_BREAK_HIT);
  EXPECT_EQ(
      ok({"break", "web", "-e", "instructions:u", "--after", "1M"}).out,
      fmt::format("Paused web after 1,000,042 instructions:u. To continue it: virsh resume {}\n",
                  web_));
  const xen_vpmu_break& asked = guest("web").breakpoint;
  EXPECT_EQ(std::tuple(asked.after, asked.event, asked.modes, asked.state),
            std::tuple(1'000'000, 0x08, 1U << VPMU_MODE_USER, XEN_VPMU_BREAK_NONE));
  EXPECT_EQ(libvirt_state("web"), VIR_DOMAIN_PAUSED);
  EXPECT_TRUE(guest("web").unpaused);
}

// As after `virsh suspend` and `xl unpause`.  libvirt's own suspend would then do nothing.
TEST_F(Break, KeepsXensPauseIfLibvirtBelievesTheDomainPaused) {
  ASSERT_EQ(virDomainSuspend(lookup("web").get()), 0);
  toolstack_pauses_ = 0;
  becomes(web_, XEN_VPMU_BREAK_HIT);
  EXPECT_THAT(ok({"break", "web", "--after", "1M"}).out, HasSubstr("virsh resume"));
  EXPECT_FALSE(guest("web").unpaused);
}

// Or the operator's `virsh resume` would undo only one of two pauses.
TEST_F(Break, GivesUpXensPauseIfAnotherSuspendedTheDomainJustAfterTheHit) {
  ASSERT_EQ(virDomainSuspend(lookup("web").get()), 0);
  becomes(web_, XEN_VPMU_BREAK_HIT);
  ok({"break", "web", "--after", "1M"});
  EXPECT_TRUE(guest("web").unpaused);
}

TEST_F(Break, LetsTheDomainGoIfLibvirtCannotTakeThePause) {
  xen_.intercept = [&](const xen_vpmu_op& op) {
    if (op.cmd == XEN_VPMU_break_get) {
      guest("web").breakpoint.state = XEN_VPMU_BREAK_HIT;
      set_driver_name("unusable");
    }
    return 0;
  };
  expect_error({"break", "web", "--after", "1M"}, Status::kUsage, "libvirt could not pause it");
  EXPECT_TRUE(guest("web").unpaused);
}

TEST_F(Break, HandsThePauseToALibvirtdThatHasComeBackMeanwhile) {
  const std::string gone = "test+unix:///default?socket=" + lock_path_ + ".missing";
  setenv("VIRSH_DEFAULT_CONNECT_URI", gone.c_str(), 1);
  xen_.intercept = [&](const xen_vpmu_op& op) {
    if (op.cmd == XEN_VPMU_break_get) {
      guest("web").breakpoint.state = XEN_VPMU_BREAK_HIT;
      setenv("VIRSH_DEFAULT_CONNECT_URI", "test:///default", 1);
    }
    return 0;
  };
  EXPECT_THAT(ok({"break", std::to_string(web_), "--after", "1M"}).out, HasSubstr("virsh resume"));
  EXPECT_EQ(libvirt_state("web"), VIR_DOMAIN_PAUSED);
}

TEST_F(Break, AHitThatLapsesDuringTheHandoverLeavesTheDomainRunning) {
  unsigned looks = 0;
  xen_.intercept = [&](const xen_vpmu_op& op) {
    if (op.cmd == XEN_VPMU_break_get) {
      guest("web").breakpoint.state = looks++ == 0 ? XEN_VPMU_BREAK_HIT : XEN_VPMU_BREAK_NONE;
    }
    return 0;
  };
  expect_error({"break", "web", "--after", "1M"}, Status::kNotReached, "lapsed");
  EXPECT_EQ(libvirt_state("web"), VIR_DOMAIN_RUNNING);
}

TEST_F(Break, LeavesXensPauseOnAnotherDomain) {
  becomes(kMail, XEN_VPMU_BREAK_HIT);
  const Result result = json({"break", "mail", "--after", "1000000"});
  EXPECT_EQ(result.at("/counted") + result.at("/paused_by"), "1000042\"xen\"");
  EXPECT_EQ(xen_.guests.at(kMail).breakpoint.modes, 1U << VPMU_MODE_KERNEL | 1U << VPMU_MODE_USER);
  EXPECT_FALSE(xen_.guests.at(kMail).unpaused);
}

TEST_F(Break, AHitAtTheTimeoutStandsOnlyWhereLibvirtNeedNotKnow) {
  becomes(kMail, XEN_VPMU_BREAK_HIT, XEN_VPMU_break_clear);
  EXPECT_THAT(ok({"break", "mail", "--after", "1M", "--timeout", "1ms"}).out,
              HasSubstr("xl unpause"));
  EXPECT_FALSE(xen_.guests.at(kMail).unpaused);
  becomes(web_, XEN_VPMU_BREAK_HIT, XEN_VPMU_break_clear);
  expect_error({"break", "web", "--after", "1M", "--timeout", "1ms"}, Status::kNotReached,
               "removed");
  EXPECT_TRUE(guest("web").unpaused);
}

TEST_F(Break, CtrlCAndTheTimeoutRemoveIt) {
  becomes(web_, XEN_VPMU_BREAK_ARMED);
  expect_error({"break", "web", "--after", "2G", "--timeout", "1ms"}, Status::kNotReached,
               "web: the breakpoint was removed after 1,000,042 of 2,000,000,000 cycles");
  script([](const xen_vpmu_op& op) { return op.cmd == XEN_VPMU_break_set; }, {[] {}});
  expect_error({"break", "web", "--after", "2G"}, Status::kNotReached, "was removed");
  EXPECT_EQ(guest("web").breakpoint.state, XEN_VPMU_BREAK_NONE);
  EXPECT_EQ(libvirt_state("web"), VIR_DOMAIN_RUNNING);
}

TEST_F(Break, SaysWhyItEnded) {
  const Words words = {"break", "web", "--after", "2G"};
  becomes(web_, XEN_VPMU_BREAK_DISPLACED);
  expect_error(words, Status::kDomainState,
               "the guest took the breakpoint's counter after 1,000,042");
  becomes(web_, XEN_VPMU_BREAK_NONE);
  expect_error(words, Status::kNotReached, "lapsed");
  fail_hypercall(XEN_VPMU_break_get, ESRCH);
  expect_error(words, Status::kDomainState, "web: the domain stopped or rebooted");
}

TEST_F(Break, NamesDirectModeAsTheObstacle) {
  start_assigned("db", {"--counters", "2", "--direct"});
  expect_error({"break", "db", "--after", "1"}, Status::kDomainState,
               "db: a guest in direct mode holds every counter");
}

TEST_F(Break, IsRefusedWithTheReason) {
  expect_error({"break", "web"}, Status::kUsage, "--after is required");
  expect_error({"break", "web", "--after", "0"}, Status::kUsage, "above 0");
  expect_error({"break", "web", "--after", "0x8000000000000000"}, Status::kLimit, "too many");
  expect_error({"break", "web", "--after", "1", "-e", "cycles:h"}, Status::kUsage, "leave out :h");
  expect_error({"break", "0", "--after", "1"}, Status::kDomainState, "vpmuctl runs in this domain");
  guest("web").breakpoint.state = XEN_VPMU_BREAK_ARMED;
  expect_error({"break", "web", "--after", "1"}, Status::kBusy, "has a breakpoint already");
  EXPECT_EQ(guest("web").breakpoint.state, XEN_VPMU_BREAK_ARMED);
  fail_hypercall(XEN_VPMU_break_set, ENOSPC);
  expect_error({"break", "web", "--after", "1"}, Status::kDomainState,
               "web: the guest holds every counter that could count cycles");
}

}  // namespace
}  // namespace vpmuctl
