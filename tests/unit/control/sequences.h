// SPDX-License-Identifier: MIT
// Tries every sequence of operations up to a length.
#pragma once

#include <gtest/gtest.h>

#include <cstring>
#include <functional>
#include <string>
#include <type_traits>
#include <unordered_set>
#include <utility>
#include <vector>

namespace control {

constexpr uint64_t kSecond = 1'000'000'000;

struct Operation {
  std::string name;
  std::function<void()> run;
};

// `world` has all the state that the operations touch: the library's, a port's and a reference's.
// Two sequences that leave the same bytes there have the same future, so one of them goes on.
// After each step, `world.check()` compares. The first failure is thus a shortest one.
template <class World>
void try_every_sequence(World& world, const std::vector<Operation>& operations, unsigned length) {
  static_assert(std::is_trivially_copyable_v<World>);
  const auto bytes = [&] { return std::string(reinterpret_cast<char*>(&world), sizeof world); };
  std::unordered_set<std::string> seen{bytes()};
  std::vector<std::pair<const std::string*, std::string>> level{{&*seen.begin(), ""}};
  for (unsigned step = 0; step < length; ++step) {
    for (const auto& [state, path] : std::exchange(level, {})) {
      for (const Operation& operation : operations) {
        std::memcpy(static_cast<void*>(&world), state->data(), sizeof world);
        operation.run();
        world.check();
        ASSERT_FALSE(testing::Test::HasFailure()) << "after: " << path << operation.name;
        if (const auto [added, is_new] = seen.insert(bytes()); is_new) {
          level.emplace_back(&*added, path + operation.name + "; ");
        }
      }
    }
  }
  testing::Test::RecordProperty("states", static_cast<int>(seen.size()));
}

// A port's clock and its one timer for a machine, which is never cancelled.
struct Clock {
  uint64_t now = 0;
  uint64_t timer = 0;

  void set(uint64_t time) { timer = time != 0 ? time : timer; }

  // Returns whether the timer fires.
  bool pass(unsigned seconds) {
    now += seconds * kSecond;
    return timer != 0 && timer <= now && std::exchange(timer, 0) != 0;
  }
};

}  // namespace control
