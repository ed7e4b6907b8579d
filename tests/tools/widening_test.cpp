// SPDX-License-Identifier: MIT
// Seeded sequences of assign and release.  No command opens an event that it does not name, except
// with --replace or --events; --counters names the set core for a guest that has no assignment.
// What is open is read from the fake Xen by the library's own filter, not from vpmuctl's answers.
#include <algorithm>
#include <random>

#include "base/text.h"
#include "host_fixture.h"

namespace vpmuctl {
namespace {

constexpr unsigned kSeedsPerKind = 3;
constexpr unsigned kStepsPerSeed = 60;
constexpr Event kChainEvent = 0x1e;

using Bits = FakeXen::EventBits;

struct RandomCommand {
  Words words;
  Bits allowed{};
  Bits denied{};

  bool has(const char* word) const { return std::ranges::count(words, word) != 0; }
};

// What one place leaves open, or nothing if it has no assignment.
using Open = std::optional<Bits>;

struct Places {
  Open live;
  Open next_boot;

  bool operator==(const Places&) const = default;
};

// The lowest event that is in `events` and not in `bounds`.
std::optional<unsigned> beyond(const Bits& events, const Bits& bounds) {
  const Bits others = events & ~bounds;
  for (unsigned event = 0; others.any(); ++event) {
    if (others[event]) {
      return event;
    }
  }
  return std::nullopt;
}

// The parameters are whether xl runs the guest, with vpmu=1, and the seed.
class Widening : public HostTest, public ::testing::WithParamInterface<std::tuple<bool, unsigned>> {
 protected:
  static constexpr uint16_t kTrialId = 30000;

  Widening() {
    xen_.create(kTrialId, kNilUuid, 1, /*asks=*/true);
    core_ = FakeXen::open_bits(xen_.guests.at(kTrialId));
    xen_.guests.erase(kTrialId);
    start_assigned("web", {"--counters", "4"});
    boot();
  }

  bool one_in(unsigned chances) { return random_() % chances == 0; }

  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[random_() % choices.size()];
  }

  const FakeXen::Guest& running() { return by_xl_ ? xen_.guests.at(xl_id_) : guest(name_); }

  void boot() {
    if (by_xl_) {
      xen_.guests.erase(xl_id_);
      xen_.create(++xl_id_, uuid_, 1, /*asks=*/true).name = name_;
    } else {
      reboot(name_);
    }
  }

  // Few events, so that commands meet: of each set, CHAIN, and ranges across the sets.
  std::string some_events(Bits& events) {
    Words items;
    do {
      const unsigned first = one_of({0x00, 0x03, 0x08, 0x11, 0x19, 0x1e, 0x40, 0xc0, 0x4004});
      const unsigned last = first + one_of({0, 0, 0, 2, 100});
      items.push_back(first == last ? std::to_string(first) : fmt::format("{}-{}", first, last));
      for (unsigned event = first; event <= last; ++event) {
        events.set(event);
      }
    } while (one_in(2));
    return join(items, ",");
  }

  RandomCommand some_command() {
    RandomCommand command{{one_in(6) ? "release" : "assign", name_}};
    const auto maybe = [&](unsigned chances, const Words& option) {
      if (one_in(chances)) {
        command.words.insert(command.words.end(), option.begin(), option.end());
      }
    };
    maybe(2, {"--live"});
    maybe(2, {"--config"});
    maybe(12, {"--dry-run"});
    if (command.has("assign")) {
      maybe(2, {"--counters", one_of({"2", "4", "4"})});
      maybe(6, {"--physical", "2"});
      maybe(3, {"--max-irq-rate", "1k"});
      maybe(10, {one_of({"--direct", "--trapped"})});
      maybe(8, {"--events", one_of({"basic", "core", "all"})});
      maybe(12, {"--replace"});
      if (one_in(4)) {
        maybe(1, {"--allow", some_events(command.allowed)});
      } else if (one_in(2)) {
        maybe(1, {"--deny", some_events(command.denied)});
      }
    }
    return command;
  }

  // The next boot is found by creating the domain once more, as its toolstack would.
  Places look() {
    const auto open = [](const FakeXen::Guest& guest) {
      return guest.domain.state == XEN_VPMU_STATE_ACTIVE ? Open(FakeXen::open_bits(guest))
                                                         : std::nullopt;
    };
    const auto table = xen_.table;
    if (!by_xl_) {
      EXPECT_EQ(run({"hook", "--", name_, "start"}, xml(name_, VIR_DOMAIN_XML_INACTIVE)).status,
                Status::kOk);
    }
    Places places{open(running()), open(xen_.create(kTrialId, uuid_, 1, by_xl_))};
    xen_.guests.erase(kTrialId);
    xen_.table = table;
    return places;
  }

  void check(const RandomCommand& command, const Open& before, const Open& other,
             const Open& after) {
    ASSERT_EQ(after.has_value(), command.has("assign"));
    if (!after) {
      return;
    }
    EXPECT_EQ(beyond(command.denied, ~*after), std::nullopt);
    EXPECT_EQ(beyond(command.allowed, *after), std::nullopt);
    if (command.has("--allow")) {
      EXPECT_EQ(beyond(*after, Bits(command.allowed).set(kChainEvent)), std::nullopt);
    }
    EXPECT_TRUE(before || command.has("--counters"));
    if (command.has("--replace") || command.has("--events")) {
      return;
    }
    const Bits earlier = before.value_or(core_ & other.value_or(core_));
    EXPECT_EQ(beyond(*after, earlier | command.allowed), std::nullopt);
    if (!command.has("--allow")) {
      EXPECT_EQ(beyond(earlier, *after | command.denied), std::nullopt);
    }
  }

  const bool by_xl_ = std::get<0>(GetParam());
  const std::string name_ = by_xl_ ? "mail" : "web";
  const Uuid uuid_ = *parse_uuid(by_xl_ ? kXlUuid : kWebUuid);
  std::mt19937 random_{std::get<1>(GetParam())};
  uint16_t xl_id_ = 40;
  Bits core_;
};

TEST_P(Widening, NoCommandOpensAnEventThatItDoesNotName) {
  std::string history;
  unsigned changes = 0;
  Places before = look();
  for (unsigned step = 0; step < kStepsPerSeed && !HasFailure(); ++step) {
    const RandomCommand command = some_command();
    SCOPED_TRACE(history += "\nvpmuctl " + join(command.words, " "));
    const bool acted = run(command.words).status == Status::kOk && !command.has("--dry-run");
    const Places after = look();
    if (acted && running().domain.state != XEN_VPMU_STATE_NONE &&
        (command.has("--live") || !command.has("--config"))) {
      check(command, before.live, before.next_boot, after.live);
    } else {
      EXPECT_TRUE(after.live == before.live);
    }
    if (acted && command.has("--config")) {
      check(command, before.next_boot, before.live, after.next_boot);
    } else {
      EXPECT_TRUE(after.next_boot == before.next_boot);
    }
    EXPECT_EQ(json({"show", name_}).at("/next_boot") != "null", after.next_boot.has_value());
    changes += after != before ? 1 : 0;
    before = after;
    if (one_in(8)) {
      history += "\nreboot";
      boot();
      before = look();
      EXPECT_TRUE(before.live == after.next_boot);
    }
  }
  EXPECT_GE(changes, kStepsPerSeed / 6);
}

INSTANTIATE_TEST_SUITE_P(LibvirtAndXl, Widening,
                         ::testing::Combine(::testing::Bool(),
                                            ::testing::Range(0U, kSeedsPerKind)));

}  // namespace
}  // namespace vpmuctl
