// SPDX-License-Identifier: MIT
// Each failure gives its exit code and one line, and changes nothing.
#include <csignal>
#include <thread>

#include "base/text.h"
#include "domain/transaction.h"
#include "host_fixture.h"
#include "policy/metadata.h"

namespace vpmuctl {
namespace {

class Errors : public HostTest {
 protected:
  Errors() { start_assigned("web", {"--counters", "4", "--deny", "cycles"}); }

  void expect_assign_error(Words options, Status status, const std::string& cause) {
    options.insert(options.begin(), {"assign", "web", "--live", "--config"});
    expect_error(options, status, cause);
  }

  const Words assign_ = {"assign", "web", "--counters", "4", "--deny", "8", "--live", "--config"};
  const Words release_ = {"release", "web", "--live", "--config"};
  const std::vector<Words> on_web_ = {assign_, release_, {"show", "web"}};
};

TEST_F(Errors, Usage) {
  expect_error({}, Status::kUsage, "no command");
  expect_error({"frob"}, Status::kUsage, "frob");
  expect_assign_error({}, Status::kUsage, "--counters is required");
  expect_assign_error({"--counters", "four"}, Status::kUsage, "\"four\"");
  expect_assign_error({"--counters", "4", "--counters", "2"}, Status::kUsage, "--counters");
  expect_assign_error({"--counters", "4", "--current"}, Status::kUsage, "excludes");
  expect_assign_error({"--counters", "4", "--allow", "8", "--deny", "9"}, Status::kUsage,
                      "excludes");
  expect_assign_error({"--counters", "4", "--allow", " , "}, Status::kUsage, "at least one event");
  expect_assign_error({"--counters", "4", "--allow", ""}, Status::kUsage, "at least one event");
  expect_assign_error({"--counters", "4", "--force=false"}, Status::kUsage, "force");
}

TEST_F(Errors, UnknownDomain) {
  for (const char* domain : {"wbe", "77", "", "00000000-0000-0000-0000-000000000000"}) {
    expect_error({"assign", domain, "--counters", "4"}, Status::kUnknownDomain, quote(domain));
  }
  for (const char* command : {"release", "show", "counters"}) {
    expect_error({command, kXlUuid}, Status::kUnknownDomain, kXlUuid);
  }
  expect_error({"show", "a\nb\x1b[2J"}, Status::kUnknownDomain, R"("a\nb\x1b[2J")");
}

TEST_F(Errors, UnknownEvent) {
  expect_assign_error({"--counters", "4", "--deny", "cycles,cycle"}, Status::kUnknownEvent,
                      "\"cycle\"");
  expect_assign_error({"--counters", "4", "--deny", "0x4100"}, Status::kUnknownEvent,
                      "end at 0x40ff");
}

TEST_F(Errors, Limits) {
  expect_assign_error({"--counters", "7"}, Status::kLimit, "the host has 6, not 7; --physical 6");
  expect_assign_error({"--counters", "32", "--physical", "6"}, Status::kLimit, "can have 31");
  expect_assign_error({"--counters", "260"}, Status::kLimit, "not 260");
  expect_assign_error({"--counters", "12", "--physical", "7"}, Status::kLimit, "host has 6");
  expect_assign_error({"--counters", "2", "--physical", "3"}, Status::kLimit, "more than");
  expect_assign_error({"--counters", "2", "--physical", "0"}, Status::kLimit, "at least 1");
  expect_assign_error({"--counters", "2", "--max-irq-rate", "0"}, Status::kUsage, "above 0");
  for (const char* rate : {"1000001", "1,000,001", "2M", "4294967297"}) {
    expect_assign_error({"--counters", "2", "--max-irq-rate", rate}, Status::kLimit,
                        "1 to 1000000");
  }
  ok({"assign", "db", "--counters", "31", "--physical", "6", "--deny", "0-0x40ff"});
  fail_hypercall(XEN_VPMU_set_assignment, ENOSPC);
  expect_error({"assign", kXlUuid, "--counters", "2"}, Status::kLimit, "full");
}

TEST_F(Errors, DomainState) {
  expect_error({"assign", "db", "--counters", "4", "--live", "--config"}, Status::kDomainState,
               "db is not running");
  expect_error({"counters", "db"}, Status::kDomainState, "db is not running");
  start("db");
  expect_error({"counters", "db"}, Status::kDomainState, "db booted without a PMU");
}

TEST_F(Errors, NoLibvirtd) {
  const std::string uri = "test+unix:///default?socket=" + lock_path_ + ".missing";
  expect_error({"-c", uri, "assign", kXlUuid, "--counters", "4"}, Status::kNoLibvirt,
               "cannot connect to libvirtd");
}

TEST_F(Errors, AnotherHypervisorsDriver) {
  set_driver_name("QEMU");
  expect_error(assign_, Status::kUsage, "QEMU driver");
}

TEST_F(Errors, XenRefusesEveryCall) {
  const std::tuple<int, Status, const char*> cases[] = {
      {ENOSYS, Status::kNoVpmu, "this Xen has no vpmu"},
      {ENODEV, Status::kNoVpmu, "no usable PMU"},
      {EPERM, Status::kPermission, "control domain"},
      {EACCES, Status::kAbiVersion,
       "Xen's vpmu ABI is version 9, and this vpmuctl's is version 1"}};
  for (const auto& [error, status, cause] : cases) {
    xen_.intercept = [error = error](xen_vpmu_op& op) {
      op.version = 9;
      return error;
    };
    for (const Words& words : std::vector<Words>{assign_,
                                                 release_,
                                                 {"info"},
                                                 {"list"},
                                                 {"events"},
                                                 {"show", "web"},
                                                 {"counters", "web"}}) {
      expect_error(words, status, cause);
    }
  }
}

TEST_F(Errors, UnreadableMetadataStaysUntilForced) {
  for (const auto& [version, cause] : {std::pair{1, "damaged"}, {99, "newer"}}) {
    for (const auto& [flags, way_out] : {std::pair{VIR_DOMAIN_AFFECT_CONFIG, "--config --force"},
                                         {VIR_DOMAIN_AFFECT_LIVE, "--live --force"}}) {
      set_metadata("web", fmt::format("<assignment version='{}'><x/></assignment>", version),
                   flags);
      for (const Words& words : on_web_) {
        expect_error(words, Status::kMetadata, cause);
        expect_error(words, Status::kMetadata, way_out);
      }
      EXPECT_THAT(ok({"release", "web", "--live", "--config", "--force"}).out, HasSubstr("<x/>"));
      ok(assign_);
    }
  }
}

TEST_F(Errors, UnreadableConfigBlocksNeitherALiveReleaseNorTheList) {
  set_metadata("web", "<assignment version='99'/>", VIR_DOMAIN_AFFECT_CONFIG);
  EXPECT_THAT(ok({"release", "web", "--live"}).out, HasSubstr("will not start again: newer"));
  const Result list = json({"list"});
  EXPECT_THAT(list.at("/domains/1/metadata_error"), HasSubstr("newer"));
  EXPECT_EQ(list.at("/domains/2/domain/name"), "\"db\"");
}

TEST_F(Errors, XenOnX86HasNoVpmuRatherThanAnOldOne) {
  xen_.intercept = [](const xen_vpmu_op&) { return EOPNOTSUPP; };
  expect_error(assign_, Status::kNoVpmu, "for Arm only");
}

TEST_F(Errors, ABuildOptionThatXenLacksIsNamed) {
  xen_.features = 0;
  xen_.left_out =
      XEN_VPMU_OPTION_DIRECT | XEN_VPMU_OPTION_EXTRA_COUNTERS | XEN_VPMU_OPTION_PROFILER;
  expect_assign_error({"--direct"}, Status::kLimit, "built without CONFIG_VPMU_DIRECT");
  expect_assign_error({"--counters", "7", "--physical", "6"}, Status::kLimit,
                      "built without CONFIG_VPMU_EXTRA_COUNTERS");
  for (const Words& words : std::vector<Words>{{"record", "-o", lock_path_ + ".data"},
                                               {"stat"},
                                               {"top"},
                                               {"serve", "--listen", "0"},
                                               {"break", "web", "--after", "1"}}) {
    expect_error(words, Status::kNoVpmu, "built without CONFIG_VPMU_PROFILER");
  }
}

TEST_F(Errors, AFailedHypercallRollsBackTheMetadata) {
  fail_hypercall(XEN_VPMU_set_domain, ESRCH);
  expect_error(assign_, Status::kDomainState, "stopped or rebooted meanwhile");
  fail_hypercall(XEN_VPMU_release_domain, ENOMEM);
  expect_error(release_, Status::kFailed, "Cannot allocate memory");
}

TEST_F(Errors, ADomainThatStopsMeanwhileHasNoLiveMetadataToRestore) {
  const std::string before = xml("web", VIR_DOMAIN_XML_INACTIVE);
  xen_.intercept = [&](const xen_vpmu_op& op) {
    return op.cmd == XEN_VPMU_set_domain && virDomainDestroy(lookup("web").get()) == 0 ? ESRCH : 0;
  };
  const Result result = run(assign_);
  EXPECT_EQ(result.status, Status::kDomainState) << result.err;
  EXPECT_EQ(parse_domain_xml(xml("web")).metadata, parse_domain_xml(before).metadata);
}

TEST_F(Errors, AFailedHypercallRollsBackXensTable) {
  ok({"assign", kXlUuid, "--counters", "4"});
  xen_.create(40, *parse_uuid(kXlUuid));
  fail_hypercall(XEN_VPMU_set_domain, ENOMEM);
  expect_error({"assign", kXlUuid, "--counters", "2", "--live", "--config"}, Status::kFailed,
               "Xen");
}

TEST_F(Errors, AFailedWriteRollsBackTheEarlierOne) {
  for (const auto fault : {MetadataFault::kRefused, MetadataFault::kChangedButNotSaved}) {
    for (const Words& words : {assign_, release_}) {
      fail_metadata_writes({fault, fault});
      expect_error(words, Status::kFailed, "cannot store the config metadata of web");
      fail_metadata_writes({MetadataFault::kNone, fault, fault});
      expect_error(words, Status::kFailed, "cannot store the live metadata of web");
    }
  }
}

TEST_F(Errors, AFailedRollbackIsNotPassedOffAsNoChange) {
  fail_hypercall(XEN_VPMU_set_domain, ENOMEM);
  fail_metadata_writes({MetadataFault::kNone, MetadataFault::kNone, MetadataFault::kNone,
                        MetadataFault::kChangedButNotSaved});
  const Result result = run(assign_);
  EXPECT_EQ(result.status, Status::kPartialChange);
  EXPECT_THAT(result.err, HasSubstr("undoing the change failed too: cannot store the config"));
}

TEST_F(Errors, AChangeHoldsTheLockFromLookupToTheLastStep) {
  std::set<uint32_t> unlocked;
  xen_.intercept = [&](const xen_vpmu_op& op) {
    try {
      const HostLock lock(lock_path_, {});
      unlocked.insert(op.cmd);
    } catch (const Error&) {
    }
    return 0;
  };
  ok(assign_);
  ok(release_);
  EXPECT_EQ(unlocked, std::set<uint32_t>{XEN_VPMU_get_info});
}

TEST_F(Errors, ASecondChangeWaitsForTheLockButNotForEver) {
  auto lock = std::make_unique<HostLock>(lock_path_, lock_patience_);
  expect_error(assign_, Status::kBusy, "another vpmuctl");
  ok({"show", "web"});
  lock_patience_ = std::chrono::minutes(1);
  const std::jthread first([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    lock.reset();
  });
  ok(assign_);
}

TEST_F(Errors, JsonCarriesTheErrorToo) {
  for (const auto& [domain, code] : {std::pair{"wbe", "3"}, {"--bad", "2"}}) {
    const Result result = run({"show", domain, "--json"});
    EXPECT_EQ(result.at("/version"), "1");
    EXPECT_EQ(result.at("/error/code"), code);
    EXPECT_NE(result.err, "");
  }
}

TEST(Transaction, CtrlCWaitsForTheLastStep) {
  static volatile std::sig_atomic_t interrupted;
  const auto before = std::signal(SIGINT, [](int) { interrupted = 1; });
  apply_all({{[] { std::raise(SIGINT); }, {}}, {[] { EXPECT_FALSE(interrupted); }, {}}});
  EXPECT_TRUE(interrupted);
  std::signal(SIGINT, before);
}

}  // namespace
}  // namespace vpmuctl
