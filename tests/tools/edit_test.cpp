// SPDX-License-Identifier: MIT
// assign changes what it names and nothing else, and event sets decide what is open.
#include "host_fixture.h"

namespace vpmuctl {
namespace {

using ::testing::Contains;
using ::testing::ContainsRegex;
using ::testing::IsSupersetOf;

constexpr Event kCacheMisses = 0x03;
constexpr Event kInstructions = 0x08;
constexpr Event kCycles = 0x11;
constexpr Event kBusAccess = 0x19;
constexpr Event kChain = 0x1e;
constexpr Event kMakersOwn = 0xc0;

class Editing : public HostTest {
 protected:
  EventSet open() { return FakeXen::open_events(guest("web")); }

  Result both(Words options) {
    options.insert(options.begin(), {"assign", "web", "--live", "--config"});
    return json(options);
  }

  void store(const std::string& body, int version = 1) {
    set_metadata("web", fmt::format("<assignment version='{}'>{}</assignment>", version, body),
                 VIR_DOMAIN_AFFECT_CONFIG);
  }
};

TEST_F(Editing, ANewRateLeavesTheFilter) {
  start_assigned("web", {"--counters", "4", "--allow", "instructions"});
  ok({"assign", "web", "--counters", "4", "--max-irq-rate", "1000", "--live"});
  EXPECT_EQ(open(), (EventSet{kInstructions, kChain}));
  EXPECT_EQ(policy("web").max_irq_rate, 1000);
}

TEST_F(Editing, DenyOnlyEverClosesMore) {
  start_assigned("web", {"--counters", "4", "--allow", "instructions,cycles"});
  ok({"assign", "web", "--counters", "4", "--deny", "cache-misses"});
  EXPECT_EQ(open(), (EventSet{kInstructions, kCycles, kChain}));
  ok({"assign", "web", "--deny", "cycles"});
  EXPECT_EQ(open(), (EventSet{kInstructions, kChain}));
  EXPECT_THAT(ok({"assign", "web", "--deny", "instructions"}).out, HasSubstr("allow nothing"));
  EXPECT_EQ(open(), EventSet{kChain});
}

TEST_F(Editing, DenialsAddUpAndOutlastAChangeOfSet) {
  start_assigned("web", {"--counters", "4", "--deny", "cycles"});
  both({"--counters", "4", "--deny", "instructions"});
  EXPECT_THAT(both({"--events", "all"}).at("/notes"), HasSubstr("denied stay closed"));
  reboot("web");
  EXPECT_EQ(open().size(), 0x4100 - 2);
  EXPECT_THAT(open(), Not(Contains(::testing::AnyOf(kCycles, kInstructions))));
}

TEST_F(Editing, LiveAndConfigEachKeepTheirOwn) {
  start_assigned("web", {"--counters", "4", "--deny", "cycles"});
  ok({"assign", "web", "--allow", "cycles", "--live"});
  const Result result = both({"--max-irq-rate", "9"});
  EXPECT_EQ(result.at("/live/filter") + result.at("/next_boot/filter"), R"("allow""deny")");
  EXPECT_EQ(result.at("/live/max_irq_rate") + result.at("/next_boot/max_irq_rate"), "99");
}

TEST_F(Editing, OnlyCountersBringBackWhatWasReleasedAndTheOtherPlacesFilterStays) {
  start_assigned("web", {"--counters", "4", "--allow", "instructions,0x19", "--max-irq-rate", "9"});
  ok({"release", "web", "--live"});
  expect_error({"assign", "web", "--max-irq-rate", "5"}, Status::kUsage,
               "--counters is required, since web has no assignment in force");
  expect_error({"assign", "db", "--deny", "8"}, Status::kUsage, "for its next boot");
  ok({"assign", "web", "--counters", "4"});
  EXPECT_EQ(open(), (EventSet{kInstructions, kChain}));
  EXPECT_EQ(policy("web").max_irq_rate, 9);
}

TEST_F(Editing, ReplaceStartsAfreshAndSaysWhatItDrops) {
  start_assigned("web", {"--counters", "4", "--physical", "2", "--events", "basic", "--deny", "8",
                         "--max-irq-rate", "9"});
  expect_error({"assign", "web", "--replace", "--deny", "9"}, Status::kUsage, "with --replace");
  const std::string out = ok({"assign", "web", "--counters", "4", "--replace"}).out;
  for (const char* option : {"--physical", "--events", "--deny", "--max-irq-rate"}) {
    EXPECT_THAT(out, HasSubstr(fmt::format("the earlier {} was left out", option)));
  }
  EXPECT_EQ(policy("web").physical, 4);
  EXPECT_EQ(policy("web").max_irq_rate, 0);
  EXPECT_THAT(open(), IsSupersetOf({kInstructions, kCacheMisses}));
}

TEST_F(Editing, AShareStaysOnlyWhileItMakesCountersRotate) {
  const auto share = [&](Words options) {
    options.insert(options.begin(), {"assign", "web"});
    return json(options).at("/next_boot/physical");
  };
  EXPECT_EQ(share({"--counters", "12", "--physical", "3"}), "3");
  EXPECT_EQ(share({"--counters", "8"}), "3");
  EXPECT_EQ(share({"--counters", "2"}), "2");
  EXPECT_EQ(share({"--counters", "4", "--physical", "4"}), "4");
  EXPECT_EQ(share({"--counters", "6"}), "6");
}

TEST_F(Editing, ADryRunShowsBeforeAndAfterAndChangesNothing) {
  start_assigned("web", {"--counters", "4", "--deny", "8"});
  const std::string before = snapshot();
  EXPECT_THAT(ok({"assign", "web", "--deny", "cycles", "--dry-run"}).out,
              HasSubstr("Live before:       4 counters, deny INST_RETIRED\n"
                        "Live after:        4 counters, deny INST_RETIRED CPU_CYCLES\n"
                        "Next boot before:  4 counters, deny INST_RETIRED\n"
                        "Next boot after:   4 counters, deny INST_RETIRED\n"));
  const Result release = json({"release", "web", "--live", "--config", "--dry-run"});
  EXPECT_EQ(release.at("/dry_run") + release.at("/before/live/counters") + release.at("/live"),
            "true4null");
  expect_error({"assign", "web", "--counters", "7", "--dry-run"}, Status::kLimit, "too many");
  EXPECT_EQ(snapshot(), before);
}

TEST_F(Editing, AnEventThatWasClosedAtBootNeedsAReboot) {
  start_assigned("web", {"--counters", "4", "--allow", "instructions"});
  const std::string unseen = "web booted with CPU_CYCLES closed, so its perf may say";
  const Result live = json({"assign", "web", "--allow", "instructions,cycles", "--live"});
  EXPECT_EQ(live.at("/needs_boot"), "true");
  EXPECT_THAT(live.at("/notes"), ContainsRegex(unseen + ".* reboot, which needs .* --config"));
  EXPECT_THAT(ok({"show", "web"}).out, HasSubstr(unseen));
  EXPECT_THAT(both({"--allow", "instructions,cycles"}).at("/notes"), HasSubstr("until a reboot\""));
  reboot("web");
  both({"--allow", "instructions"});
  EXPECT_EQ(both({"--allow", "cycles"}).at("/notes"), "[]");
}

TEST_F(Editing, TheSetIsCoreUnlessAnotherIsNamed) {
  start_assigned("web", {"--counters", "4"});
  EXPECT_THAT(open(), IsSupersetOf({kInstructions, kCacheMisses}));
  EXPECT_THAT(open(), Not(Contains(::testing::AnyOf(kBusAccess, kMakersOwn))));
  EXPECT_EQ(both({"--events", " ALL\r"}).at("/live/event_set"), "\"all\"");
  EXPECT_THAT(open(), IsSupersetOf({kBusAccess, kMakersOwn}));
  both({"--events", "basic"});
  reboot("web");
  EXPECT_THAT(open(), ::testing::AllOf(Contains(kInstructions), Not(Contains(kCacheMisses))));
  EXPECT_THAT(ok({"list"}).out, HasSubstr("4 counters, basic events"));
  expect_error({"assign", "web", "--events", "cycles"}, Status::kUsage, "basic, core or all");
}

TEST_F(Editing, AllowOpensWhatItNamesInAnySetUntilEventsDropsIt) {
  start_assigned("web", {"--counters", "4", "--allow", "0x19"});
  EXPECT_EQ(open(), (EventSet{kBusAccess, kChain}));
  expect_error({"assign", "web", "--events", "core", "--allow", "8,0x19"}, Status::kUsage,
               "0x0019, which is not in the set core");
  EXPECT_THAT(both({"--events", "core"}).at("/notes"), HasSubstr("the earlier --allow"));
  EXPECT_THAT(open(), ::testing::AllOf(Contains(kCycles), Not(Contains(kBusAccess))));
}

TEST_F(Editing, ChainStaysClosedUnderAnAllowList) {
  start_assigned("web", {"--counters", "4", "--deny", "chain"});
  both({"--allow", "instructions"});
  reboot("web");
  EXPECT_EQ(open(), EventSet{kInstructions});
  both({"--allow", "instructions,chain"});
  both({"--deny", "0x10-0x20"});
  EXPECT_EQ(open(), EventSet{kInstructions});
}

TEST_F(Editing, AFilterTakesRangesOfAnyLength) {
  start_assigned("web", {"--counters", "4", "--allow", "0xc0-0x3ff, r4000 - r4001"});
  EXPECT_EQ(open().size(), 0x340 + 2 + 1);
  EXPECT_THAT(xml("web"), HasSubstr(">0x00c0-0x03ff 0x4000 0x4001<"));
  EXPECT_THAT(ok({"list"}).out, HasSubstr("allow 0x00c0-0x03ff SAMPLE_POP SAMPLE_FEED"));
  EXPECT_EQ(json({"show", "web"}).at("/live/events/831/number"), "1023");
  EXPECT_EQ(both({"--allow", "0xc0-0x40ff"}).at("/live/events"),
            R"([{"number":192,"name":null,"last":16639}])");
  expect_error({"assign", "web", "--deny", "9-8"}, Status::kUnknownEvent, "runs backwards");
  expect_error({"assign", "web", "--deny", "8-0xffff"}, Status::kUnknownEvent, "end at 0x40ff");
}

TEST_F(Editing, Dom0KeepsAllEvents) {
  FakeXen::Guest& dom0 = xen_.guests.at(0);
  dom0.domain.state = XEN_VPMU_STATE_ACTIVE;
  dom0.domain.policy.counters = dom0.domain.policy.physical = 6;
  for (const Words& words : {Words{"assign", "0", "--deny", "8"}, Words{"release", "0"},
                             Words{"assign", "0", "--counters", "6"}}) {
    ok(words);
    EXPECT_EQ(FakeXen::open_events(dom0).contains(kBusAccess), words[0] == "assign");
  }
}

TEST_F(Editing, EarlierVersionsOfTheMetadataMeanCore) {
  for (const auto& [version, more] : {std::pair{1, ""}, {2, "<direct/>"}}) {
    store(fmt::format("<counters>4</counters>{}<deny>0x0008</deny>", more), version);
    start("web");
    EXPECT_THAT(open(), Contains(kCacheMisses));
    EXPECT_THAT(open(), Not(Contains(::testing::AnyOf(kInstructions, kBusAccess))));
    EXPECT_EQ(guest("web").domain.mode == XEN_VPMU_MODE_DIRECT, version == 2);
    stop("web");
  }
}

TEST_F(Editing, AStoredRateReadsAsTheOptionDoes) {
  for (const auto& [text, rate] :
       {std::pair{"10k", 10000}, {"1,000", 1000}, {"\r\n 2.5 kHz ", 2500}}) {
    store(fmt::format("<counters>4</counters><max-irq-rate>{}</max-irq-rate>", text));
    ASSERT_EQ(start("web").status, Status::kOk) << text;
    EXPECT_EQ(policy("web").max_irq_rate, rate);
    stop("web");
  }
}

TEST_F(Editing, WhatWouldStopAStartIsMarkedAndCanBeMended) {
  for (const auto& [body, cause] :
       {std::pair{"<counters>260</counters>", "not 260"},
        {"<counters>4</counters><max-irq-rate>0</max-irq-rate>", "from 1 to 1000000, not 0"}}) {
    store(body + std::string("<allow>8</allow>"));
    EXPECT_THAT(ok({"list"}).out, ContainsRegex("web +not running +error"));
    EXPECT_THAT(json({"list"}).at("/domains/2/metadata_error"), HasSubstr(cause));
    EXPECT_EQ(json({"list"}).at("/domains/2/next_boot"), "null");
    EXPECT_THAT(ok({"show", "web"}).out, ContainsRegex(std::string("boot: +error.*") + cause));
    EXPECT_EQ(
        json({"assign", "web", "--counters", "4", "--max-irq-rate", "9"}).at("/next_boot/filter"),
        "\"allow\"");
  }
}

TEST_F(Editing, ADamagedFilterIsNotDiscardedUnnamed) {
  store("<counters>4</counters><Allow>instructoins</Allow>");
  expect_error({"assign", "web", "--counters", "4", "--force"}, Status::kMetadata,
               "its filter can't be kept, so add --allow, --events or --replace");
  ok({"assign", "web", "--counters", "4", "--force", "--allow", "instructions"});
}

TEST_F(Editing, AnInvalidConfigStillLendsItsFilter) {
  start_assigned("web", {"--counters", "4"});
  ok({"release", "web"});
  store("<counters>260</counters><allow>8</allow>");
  ok({"assign", "web", "--counters", "4"});
  EXPECT_EQ(open(), (EventSet{kInstructions, kChain}));
}

TEST_F(Editing, ShowSaysWhyASelectedEventIsClosed) {
  start_assigned("web", {"--counters", "4", "--deny", "SW_INCR,cycles,8"});
  xen_vpmu_counter_stats* counters = guest("web").stats[1].counter;
  counters[0] = {0, 0, kBusAccess, XEN_VPMU_COUNTER_DENIED};
  counters[1] = {0, 0, kInstructions, XEN_VPMU_COUNTER_DENIED | XEN_VPMU_COUNTER_ENABLED};
  counters[2] = {0, 0, 0, XEN_VPMU_COUNTER_DENIED};
  counters[XEN_VPMU_CYCLE_COUNTER] = {0, 0, kCycles, XEN_VPMU_COUNTER_DENIED};
  EXPECT_EQ(json({"show", "web"}).at("/notes"),
            R"(["web has selected INST_RETIRED, which is closed and counts nothing: )"
            R"(--deny names it","web has selected BUS_ACCESS, which is closed and counts )"
            R"(nothing: it needs --events all"])");
}

}  // namespace
}  // namespace vpmuctl
