// SPDX-License-Identifier: MIT
#include <sstream>

#include "measuring_fixture.h"

namespace vpmuctl {
namespace {

constexpr uint64_t kSecond = 1'000'000'000;

class Counting : public MeasuringTest {
 protected:
  Counting() { work(web_, 9 * kSecond, 123, 456); }  // Before the command starts.

  // Each step comes before a reading, from the second on.
  void between_readings(const std::vector<std::function<void()>>& steps) {
    script(
        [this, readings = 0](const xen_vpmu_op& op) mutable {
          const bool due =
              op.cmd == XEN_VPMU_next_usage && op.u.usage.ref.domid == 0 && readings++ > 0;
          xen_.sampler.now_ns += due ? 2 * kSecond : 0;
          return due;
        },
        steps);
  }

  // A count of 0 stands for a time in which the guest left no counter.
  void work(uint16_t id, uint64_t ns, uint64_t cycles, uint64_t instructions) {
    xen_vpmu_usage& usage = xen_.guests.at(id).usage;
    usage.running_ns += ns;
    usage.cycles += cycles;
    usage.instructions += instructions;
    usage.cycles_ns += cycles != 0 ? ns : 0;
    usage.instructions_ns += instructions != 0 ? ns : 0;
  }

  // Runs stat with the step between its only two readings.
  Result stat(Words words, const std::function<void()>& step) {
    xen_.intercept = [this, step, readings = 0](const xen_vpmu_op& op) mutable {
      if (op.cmd == XEN_VPMU_next_usage && op.u.usage.ref.domid == 0 && ++readings == 2) {
        xen_.sampler.now_ns += 2 * kSecond;
        step();
      }
      return 0;
    };
    words.insert(words.begin(), {"stat", "--duration", "1ms"});
    return ok(words);
  }
};

TEST_F(Counting, StatPrintsTheGrowth) {
  xen_.guests.at(kMail).name = kHostileName;
  const Result result = stat({"-d", "0", "-d", "40"},
                             [&] { work(kMail, kSecond / 2, 1'000'000'000, 1'500'000'000); });
  EXPECT_EQ(result.out,
            "ID  SECONDS         CYCLES   INSTRUCTIONS   IPC  MEASURED  DOMAIN\n"
            " 0    0.000              0              0     -         -  Domain-0\n"
            R"(40    0.500  1,000,000,000  1,500,000,000  1.50      100%  "<b>\"x\";\\")"
            "\n2.000 s elapsed.\n");
}

TEST_F(Counting, StatReportsTheShareThatItMeasured) {
  const auto step = [&] {
    work(web_, kSecond / 4, 1000, 2000);
    work(web_, 3 * kSecond / 4, 3000, 0);
    work(kMail, kSecond, 0, 0);
  };
  const std::string text = stat({}, step).out;
  EXPECT_THAT(text, HasSubstr("4,000         2,000  2.00  100%/25%  web\n"));
  EXPECT_THAT(text, HasSubstr("-             -     -        0%  mail\n"));
  EXPECT_THAT(text, HasSubstr("Note: web did not always leave a counter free"));
  const Result result = stat({"--json"}, step);
  EXPECT_EQ(result.at("/domains/1/instructions_share"), "0.25");
  EXPECT_EQ(result.at("/domains/1/ipc"), "2.0");
  EXPECT_EQ(result.at("/domains/2/cycles"), "null");
}

TEST_F(Counting, StatSaysThatDirectModeLeavesNoCounter) {
  start_assigned("db", {"--counters", "2", "--direct"});
  const uint16_t db = guest("db").domain.ref.domid;
  const Result result = stat({"--json", "-d", "db"}, [&] { work(db, kSecond, 0, 0); });
  EXPECT_EQ(result.at("/domains/0/cycles"), "null");
  EXPECT_EQ(result.at("/notes"),
            R"(["db is in direct mode, which leaves no counter to measure it with"])");
}

TEST_F(Counting, StatKeepsApartTheLivesOfAnId) {
  between_readings({[&] { work(kMail, kSecond, 500, 500); },
                    [&] {
                      xen_.guests.erase(kMail);
                      xen_.create(kMail, {1}).name = "news";
                      work(kMail, kSecond, 70, 70);
                    }});
  const Result result = json({"stat"});
  EXPECT_EQ(result.at("/domains/2/domain/name") + result.at("/domains/2/cycles"), "\"mail\"500");
  EXPECT_EQ(result.at("/domains/3/domain/name") + result.at("/domains/3/cycles"), "\"news\"70");
  EXPECT_THAT(result.at("/notes"), HasSubstr("mail (id 40) has stopped"));
}

TEST_F(Counting, StatSaysIfItWasSuspended) {
  EXPECT_THAT(stat({}, [&] { xen_.sampler.now_ns += 60 * kSecond; }).out,
              HasSubstr("counting may have paused"));
}

TEST_F(Counting, TopPrintsRatesForEachInterval) {
  between_readings({[&] { work(kMail, kSecond, 4000, 1000); },
                    [&] {
                      work(0, 3 * kSecond, 2'000'000, 0);
                      xen_.guests.erase(kMail);
                    }});
  const std::string heading =
      "  ID   CPU%        CYCLES/S  INSTRUCTIONS/S   IPC   MEASURED  DOMAIN\n";
  const std::string web =
      fmt::format("{:4}    0.0               0               0     -          -  web\n", web_);
  EXPECT_EQ(ok({"top", "-d", "1ms"}).out,
            heading + "  40   50.0            2000             500  0.25       100%  mail\n" +
                "   0    0.0               0               0     -          -  Domain-0\n" + web +
                heading +
                "   0  150.0         1000000               -     -    100%/0%  Domain-0\n" + web);
}

TEST_F(Counting, TopPrintsALineOfJsonForEachIntervalAndLearnsLateNames) {
  xen_.guests.at(kMail).name = "";
  between_readings({[] {}, [&] { xen_.guests.at(kMail).name = kHostileName; }, [] {}});
  std::istringstream lines(ok({"top", "--json", "-d", "1ms", "-i", "2", "--sort", " Name"}).out);
  std::vector<std::string> first_names;
  for (Result line{}; std::getline(lines, line.out);) {
    EXPECT_EQ(line.at("/duration_ns"), "2000000000");
    first_names.push_back(line.at("/domains/0/domain/name"));
  }
  EXPECT_THAT(first_names, ::testing::ElementsAre("\"Domain-0\"", R"("<b>\"x\";\\")"));
}

TEST_F(Counting, TopLeavesOutAnIntervalInWhichItWasSuspended) {
  between_readings({[&] { xen_.sampler.now_ns += 60 * kSecond; }, [] {}, [] {}});
  EXPECT_EQ(ok({"top", "--json", "-d", "1ms", "-i", "1"}).at("/duration_ns"), "2000000000");
}

TEST_F(Counting, RefusesBadOptions) {
  expect_error({"stat", "-d", "db"}, Status::kDomainState, "db is not running");
  expect_error({"top", "--sort", "size"}, Status::kUsage, "one of cpu, cycles");
  expect_error({"top", "-d", "1h"}, Status::kLimit, "30 minutes at most");
  expect_error({"top", "-i", "0"}, Status::kUsage, "above 0");
}

}  // namespace
}  // namespace vpmuctl
