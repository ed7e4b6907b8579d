// SPDX-License-Identifier: MIT
#include <cstdlib>

#include "fake_qemu.h"

namespace vpmuctl {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

using QemuAssign = QemuTest;

TEST_F(QemuAssign, ConfigAddsOneArgumentAndReleaseRestoresTheDefinition) {
  configure("web", kIcount + device("e1000,id=vpmu"));
  const std::string before = qemu("web").config;
  ok({"assign", "web", "--counters", "4", "--physical", "2", "--deny", "Instructions,r3",
      "--max-irq-rate", "1k"});
  std::string expected = before;
  expected.insert(expected.find("</qemu:commandline>"),
                  device(R"({"driver":"vpmu","id":"vpmuctl","counters":4,"physical":2,)"
                         R"("deny":[2,3],"max-irq-rate":1000})"));
  EXPECT_EQ(qemu("web").config, expected);
  EXPECT_THAT(ok({"show", "web"}).out,
              HasSubstr("4 counters on 2 physical, deny INSTRUCTIONS TIME_BASE, at most 1000"));
  ok({"release", "web"});
  EXPECT_EQ(qemu("web").config, before);
}

TEST_F(QemuAssign, TheOperatorsOwnDeviceIsReadAndKeepsItsOtherProperties) {
  for (const char* value :
       {"vpmu,model=niagara2,counters=2", "driver=vpmu,counters=2,model=niagara2",
        "{'driver': 'vpmu', 'counters': 2, 'model': 'niagara2'}"}) {
    configure("web", kIcount + device(value));
    EXPECT_EQ(json({"show", "web"}).at("/next_boot/counters"), "2");
    EXPECT_EQ(json({"assign", "web", "--counters", "1"}).at("/next_boot/counters"), "1");
    EXPECT_THAT(qemu(kTrial).live, HasSubstr("niagara2"));
    ok({"release", "web"});
    EXPECT_THAT(qemu("web").config, HasSubstr(device(R"({"driver":"vpmu","model":"niagara2"})")));
  }
}

TEST_F(QemuAssign, TheTrialHasTheCpuButNothingElseOfTheDomainAndIsGoneAfterwards) {
  configure("web", kIcount + std::string("<qemu:arg value='-drive'/><qemu:arg value='file=a'/>"
                                         "<qemu:arg value='-cpu'/><qemu:arg value='7450'/>"));
  ok({"assign", "web", "--counters", "6"});
  for (const char* kept : {"/opt/qemu", "pseries", "POWER9", "7450", "-icount", "vpmu"}) {
    EXPECT_THAT(qemu(kTrial).live, HasSubstr(kept));
  }
  for (const char* left : {"<disk", "file=a", "hunter2", "topology", kWebUuid}) {
    EXPECT_THAT(qemu(kTrial).live, Not(HasSubstr(left)));
  }
  EXPECT_THAT(ok({"list"}).out, Not(HasSubstr(kTrial)));
}

TEST_F(QemuAssign, NoConfigIsStoredThatWouldNotStart) {
  const Words assign = {"assign", "web", "--counters", "4"};
  expect_refusal(assign, Status::kDomainState, "<commandline xmlns='http://libvirt.org/");
  configure("web", device("e1000"));
  expect_refusal(assign, Status::kDomainState, "<qemu:arg value='-icount'/>");
  configure("web", kIcount);
  expect_refusal({"assign", "web", "--counters", "7"}, Status::kLimit, "can have 6, not 7");
  expect_refusal({"assign", "web", "--counters", "0"}, Status::kLimit, "at least 1");
  for (const char* event : {"0", "4", "cache-misses", "INST_RETIRED"}) {
    expect_refusal({"assign", "web", "--counters", "4", "--allow", event}, Status::kUnknownEvent,
                   event);
  }
  qemu("web").config.replace(qemu("web").config.find("qemu"), 4, "kvm");
  expect_refusal(assign, Status::kDomainState, "its type is kvm");
  fail_trial(
      "process exited while connecting to monitor: qemu-system-ppc64: -device "
      R"({"driver":"vpmu","id":"vpmuctl"}: 'vpmu' is not a valid device model name)");
  expect_refusal({"assign", "web", "--counters", "4", "--force"}, Status::kNoVpmu,
                 "with the vpmu device: 'vpmu' is not a valid device model name");
}

TEST_F(QemuAssign, DirectModeIsRefusedWithoutATrial) {
  configure("web", kIcount);
  fail_trial("cannot allocate memory");
  expect_refusal({"assign", "web", "--counters", "4", "--direct"}, Status::kLimit,
                 "direct mode is unavailable: it is for Xen");
  launch("web", power9(R"({"state":"active", "policy":{"counters":6}})"));
  expect_refusal({"assign", "web", "--counters", "4", "--direct", "--live", "--config", "--force"},
                 Status::kLimit, "it is for Xen");
}

TEST_F(QemuAssign, OnlyForceDoesWithoutATrial) {
  configure("web", kIcount);
  fail_trial("cannot allocate memory");
  expect_refusal({"assign", "web", "--counters", "4"}, Status::kFailed, "memory; --force stores");
  EXPECT_THAT(ok({"assign", "web", "--counters", "4", "--force"}).out, HasSubstr("may not start"));
}

TEST_F(QemuAssign, ADamagedDeviceStaysUntilForced) {
  for (const auto& [arguments, cause] : std::map<std::string, std::string>{
           {device(R"({"driver":"vpmu",)"), "not valid JSON"},
           {device("vpmu") + device("vpmu,counters=1"), "twice"},
           {device("vpmu,counters=four"), "\"counters\" is not a number"},
           {device("vpmu,physical=2"), "\"counters\" is not a number"},
           {device(R"({"driver":"vpmu","counters":1,"allow":[1],"deny":[2]})"), "beside"},
           {device(R"({"driver":"vpmu","counters":1,"deny":[65536]})"), "an item of \"deny\""}}) {
    configure("web", kIcount + arguments);
    expect_refusal({"assign", "web", "--counters", "2"}, Status::kMetadata, cause);
    expect_refusal({"release", "web"}, Status::kMetadata, "--config --force");
    EXPECT_THAT(ok({"list"}).out, HasSubstr("unreadable"));
    EXPECT_THAT(ok({"assign", "web", "--counters", "2", "--force", "--replace"}).out,
                HasSubstr("discarded"));
    EXPECT_EQ(json({"show", "web"}).at("/next_boot/counters"), "2");
  }
}

// The device would take an empty allow list for no filter.
TEST_F(QemuAssign, AnAllowListThatRunsOutClosesEveryEvent) {
  configure("web", kIcount + device(R"({"driver":"vpmu","counters":2,"allow":[2]})"));
  ok({"assign", "web", "--deny", "instructions"});
  EXPECT_THAT(qemu("web").config,
              HasSubstr(device(R"({"driver":"vpmu","counters":2,"deny":[1,2,3]})")));
  configure("web",
            kIcount + device(R"({"driver":"vpmu","counters":2,"allow":[],"max-irq-rate":0})"));
  EXPECT_EQ(json({"show", "web"}).at("/next_boot/filter"), "\"none\"");
}

TEST_F(QemuAssign, EverySetHasAllOfItsEvents) {
  configure("web", kIcount + device(R"({"driver":"vpmu","counters":2,"allow":[2]})"));
  const Result result = json({"assign", "web", "--events", "basic"});
  EXPECT_EQ(result.at("/next_boot"), json({"show", "web"}).at("/next_boot"));
  EXPECT_THAT(qemu("web").config, HasSubstr(device(R"({"driver":"vpmu","counters":2})")));
}

TEST_F(QemuAssign, ASparcGuestThatMayHaveBootedWithoutCountersIsToldToReboot) {
  launch("web", power9(R"({"architecture":"sparc"})"));
  EXPECT_THAT(ok({"assign", "web", "--counters", "2"}).out, HasSubstr("needs a reboot"));
}

TEST_F(QemuAssign, TheCountChangesLive) {
  launch("web", power9(R"({"state":"active", "policy":{"counters":6, "deny":[1]}})"));
  const Result result = json({"assign", "web", "--counters", "2"});
  EXPECT_EQ(result.at("/needs_boot"), "false");
  EXPECT_EQ(result.at("/live/max_irq_rate"), "100000");
  EXPECT_THAT(result.at("/notes"), HasSubstr("lasts until web stops; add --config"));
  EXPECT_THAT(result.at("/notes"), HasSubstr("estimates while it uses more than 2"));
  ok({"release", "web"});
  EXPECT_THAT(qemu("web").commands,
              ElementsAre(R"(vpmu-set-policy {"counters":2,"deny":[1]})", "vpmu-release {}"));
}

TEST_F(QemuAssign, ADomainWithoutTheDeviceIsListedButNeverAsked) {
  configure("web", kIcount);
  launch("web", "");
  EXPECT_THAT(ok({"list"}).out, HasSubstr("no device"));
  EXPECT_EQ(json({"info"}).at("/domains"), "[]");
  EXPECT_THAT(ok({"stat", "--duration", "1ms"}).out, HasSubstr("no running domain has"));
  for (const Words& words : std::vector<Words>{{"assign", "web", "--counters", "2"},
                                               {"counters", "web"},
                                               {"stat", "-d", "web"},
                                               {"record", "-d", "web"},
                                               {"break", "web", "--after", "1"}}) {
    expect_refusal(words, Status::kNoVpmu, "web was started without the vpmu device");
  }
  const Result result = json({"assign", "web", "--counters", "2", "--live", "--config"});
  EXPECT_EQ(result.at("/needs_boot"), "true");
  EXPECT_THAT(result.at("/notes"), HasSubstr("until it is shut down and started"));
}

TEST_F(QemuAssign, AFailedHalfUndoesTheOther) {
  launch("web");
  const Words both = {"assign", "web", "--counters", "2", "--live", "--config"};
  fail_definitions({true});
  expect_refusal(both, Status::kFailed, "disk full");
  EXPECT_THAT(qemu("web").commands, IsEmpty());
  qemu("web").answer("vpmu-set-policy", {refusing("GenericError", "not\n\x1b now")});
  expect_refusal(both, Status::kFailed, R"(refused vpmu-set-policy: "not\n\x1b now")");
  fail_definitions({false, true});
  EXPECT_EQ(run(both).status, Status::kPartialChange);
  configure("web", kIcount);
  qemu("web").replies["vpmu-set-policy"] = {[&] { return end("web"), ""; }};
  expect_refusal(both, Status::kDomainState, "web stopped meanwhile");
}

TEST_F(QemuAssign, AnOddReplyIsNamedAndSparesTheOtherDomains) {
  launch("web");
  launch("db");
  for (const auto& [reply, cause] : std::map<std::string, std::string>{
           {"junk", "not a result or an error"},
           {returning(std::string(1000, '[') + std::string(1000, ']')), "not a result"},
           {R"({"error":5})", "\"class\" is not a string"},
           {returning("[]"), "\"version\" is not a number"},
           {power9(R"({"vcpus":4294967295})"), "\"vcpus\" is not a number from 0 to"},
           {power9(R"({"counters":-1})"), "\"counters\""},
           {power9(R"({"state":"on"})"), "not one of none, active, released"},
           {power9(R"({"state":"active"})"), "\"counters\""}}) {
    qemu("web").answer("query-vpmu", {reply});
    expect_refusal({"show", "web"}, Status::kFailed, cause);
    EXPECT_EQ(json({"list"}).at("/domains/0/pmu"), "null");
    EXPECT_THAT(ok({"list"}).out, HasSubstr(cause));
    EXPECT_EQ(json({"info"}).at("/domains/0/domain/name"), "\"db\"");
  }
  qemu("web").answer("query-vpmu", {power9(R"({"version":2})")});
  expect_refusal({"show", "web"}, Status::kAbiVersion, "has version 2");
  qemu("web").answer("query-vpmu", {""});
  expect_refusal({"show", "web"}, Status::kFailed, "Unable to read from monitor");
  qemu("web").answer("query-vpmu", {power9(R"({"model":"\u001b[2J", "vcpus":0})")});
  EXPECT_THAT(ok({"info"}).out + ok({"show", "web"}).out, Not(HasSubstr("\x1b")));
}

TEST_F(QemuAssign, ShowMarksAnUnsupportedSelector) {
  launch("web", power9(R"({"architecture":"sparc", "state":"active", "policy":{"counters":2}})"));
  const auto counter = [](unsigned id, unsigned event) {
    return fmt::format(R"({{"counter":{}, "event":{}, "enabled":true, "denied":false,
                            "estimated":false, "active-ns":0, "measured-ns":0}})",
                       id, event);
  };
  qemu("web").answer(
      "query-vpmu-vcpu",
      {returning(fmt::format(
          R"({{"stopped":false, "peak-physical":1, "traps":2, "hypercalls":3, "switches":4,
           "interrupts":5, "delayed-interrupts":6, "counters":[{},{},{}]}})",
          counter(0, 2), counter(1, 0x80f6), counter(2, 0)))});
  const std::string text = ok({"show", "web"}).out;
  EXPECT_THAT(text, ::testing::ContainsRegex("0 +INSTRUCTIONS +on +100.0%"));
  EXPECT_THAT(text, ::testing::ContainsRegex("1 +selector 0xf6 +unsupported +- "));
  const Result result = json({"show", "web"});
  EXPECT_EQ(result.at("/vcpus/0/hypercalls"), "3");
  EXPECT_EQ(result.at("/vcpus/0/counters/1/unsupported_selector"), "246");
  EXPECT_EQ(result.at("/vcpus/0/counters/2/event"), "null");
}

TEST_F(QemuAssign, CountersAreTheModelsWithoutACycleCounter) {
  launch("web", power9(R"({"state":"active", "policy":{"counters":1}})"));
  qemu("web").answer("vpmu-control",
                     {returning(R"([{"counter":5, "value":18446744073709551615}])")});
  EXPECT_EQ(json({"counters", "web", "--write", "5=7", "--read"}).at("/vcpus/0/counters"),
            R"([{"counter":5,"value":18446744073709551615}])");
  EXPECT_THAT(qemu("web").commands, ElementsAre(HasSubstr(R"("write":[{"counter":5,"value":7}])")));
  expect_refusal({"counters", "web", "--write", "6=1"}, Status::kLimit, "it has 6");
  expect_refusal({"counters", "web", "--write", "cycles=1"}, Status::kUsage, "is a number, not");
}

TEST_F(QemuAssign, EventsListsTheUnsupportedToo) {
  EXPECT_THAT(ok({"events"}).out, ::testing::ContainsRegex("unsupported +cache-misses"));
  EXPECT_EQ(
      json({"events", "Branch_Misses", "cycles"}).at("/events"),
      R"([{"number":1,"name":"CYCLES","implemented":true,"perf":["cycles","cpu-cycles"],)"
      R"("set":"basic"},)"
      R"({"number":null,"name":null,"implemented":false,"perf":["branch-misses"],"set":null}])");
}

TEST_F(QemuAssign, TheUriChoosesTheHypervisor) {
  unsetenv("VIRSH_DEFAULT_CONNECT_URI");
  unsetenv("LIBVIRT_DEFAULT_URI");
  const auto hypervisor = [&](const Words& words) { return json(words).at("/hypervisor"); };
  EXPECT_EQ(hypervisor({"info"}), "\"Xen\"");
  EXPECT_EQ(hypervisor({"-c", " QEMU:///system\r", "info"}), "\"QEMU\"");
  EXPECT_EQ(run({"complete"}, "-c\nqemu\n:\n///system\nevents\nTI\n").out, "TIME_BASE\n");
  setenv("LIBVIRT_DEFAULT_URI", "qemu:///system", 1);
  EXPECT_EQ(hypervisor({"info"}), "\"QEMU\"");
  EXPECT_EQ(hypervisor({"info", "--no-libvirt"}), "\"Xen\"");
  expect_refusal({"assign", kXlUuid, "--counters", "1"}, Status::kUnknownDomain, kXlUuid);
  unsetenv("LIBVIRT_DEFAULT_URI");
}

}  // namespace
}  // namespace vpmuctl
