// SPDX-License-Identifier: MIT
#include <algorithm>
#include <array>

#include "sequences.h"
#include "vpmu/control.h"

namespace control {
namespace {

// In rising order, which their last bytes alone would not give. The first is nil.
constexpr uint8_t kUuids[][VPMU_UUID_SIZE] = {
    {}, {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 9}, {1}, {0x80}};
constexpr unsigned kGuests = std::size(kUuids);
constexpr unsigned kAsker = 1;

// A table with room for two. A grant is known by its number of counters, and 0 is a withdrawal.
struct TableWorld {
  static inline TableWorld* the;

  vpmu_assignments table{2, allocate, deallocate, guest_asks, nullptr, 0};
  vpmu_assignment pool[2]{};
  bool taken[2]{};
  bool has_memory = true;
  bool asker_exists = false;
  // The reference: oldest first, and then the unused ones, whose guest is 0.
  struct Known {
    uint8_t guest = 0;
    uint8_t counters = 0;
  };
  std::array<Known, 2> known;

  static vpmu_assignment* allocate() {
    const unsigned n = the->taken[0] ? 1 : 0;
    EXPECT_FALSE(std::exchange(the->taken[n], the->has_memory));
    return the->has_memory ? &the->pool[n] : nullptr;
  }

  static void deallocate(vpmu_assignment* entry) {
    EXPECT_TRUE(std::exchange(the->taken[entry - the->pool], false));
    std::memset(entry, 0xff, sizeof *entry);
  }

  static bool guest_asks(const uint8_t* uuid) {
    return the->asker_exists && std::equal(uuid, uuid + VPMU_UUID_SIZE, kUuids[kAsker]);
  }

  Known* find(unsigned guest) {
    Known* found = std::ranges::find(known, guest, &Known::guest);
    return found != known.end() ? found : nullptr;
  }

  void forget(Known* entry) {
    std::shift_left(entry, known.end(), 1);
    known.back() = {};
  }

  vpmu_status learn(uint8_t guest, uint8_t counters) {
    if (guest == 0) {
      return VPMU_ERROR_NIL_UUID;
    }
    if (find(guest) == nullptr && find(0) == nullptr) {
      Known* spare = std::ranges::find_if(
          known, [](Known it) { return it.counters == 0 && !guest_asks(kUuids[it.guest]); });
      if (spare == known.end()) {
        return VPMU_ERROR_TABLE_FULL;
      }
      forget(spare);
    } else if (find(guest) == nullptr && !has_memory) {
      return VPMU_ERROR_NO_MEMORY;
    }
    *find(find(guest) != nullptr ? guest : 0) = {guest, counters};
    return VPMU_OK;
  }

  void put(uint8_t guest, uint8_t counters) {
    static vpmu_grant grant;
    grant.policy.counters = counters;
    EXPECT_EQ(counters != 0 ? vpmu_assignments_set(&table, kUuids[guest], &grant)
                            : vpmu_assignments_withdraw(&table, kUuids[guest]),
              learn(guest, counters));
  }

  void clear(unsigned guest) {
    Known* entry = guest != 0 ? find(guest) : nullptr;
    EXPECT_EQ(vpmu_assignments_clear(&table, kUuids[guest]),
              entry != nullptr ? VPMU_OK : VPMU_ERROR_NO_ASSIGNMENT);
    if (entry != nullptr) {
      forget(entry);
    }
  }

  void check() {
    static constexpr vpmu_grant kAsked{};
    const vpmu_assignment* above = nullptr;
    for (unsigned guest = kGuests; guest-- != 0;) {
      const Known* entry = guest != 0 ? find(guest) : nullptr;
      const uint8_t* uuid = kUuids[guest];
      const vpmu_assignment* got = vpmu_assignments_get(&table, uuid);
      const vpmu_grant* assigned = got != nullptr ? &got->grant : nullptr;
      EXPECT_EQ(got != nullptr ? got->grant.policy.counters : -1,
                entry != nullptr && entry->counters != 0 ? entry->counters : -1);
      EXPECT_EQ(vpmu_assignments_decide(&table, uuid, nullptr), assigned);
      EXPECT_EQ(vpmu_assignments_decide(&table, uuid, &kAsked),
                entry != nullptr ? assigned : &kAsked);
      EXPECT_EQ(vpmu_assignments_next(&table, uuid), above);
      above = got != nullptr ? got : above;
    }
    EXPECT_EQ(std::ranges::count(taken, false), std::ranges::count(known, 0, &Known::guest));
  }
};

TEST(Assignments, FollowTheReferenceThroughEverySequenceOfFive) {
  static TableWorld w;
  TableWorld::the = &w;
  std::vector<Operation> operations{
      {"memory runs out or returns", [] { w.has_memory ^= true; }},
      {"the guest that asks comes or goes", [] { w.asker_exists ^= true; }},
      {"set 1 anew", [] { w.put(1, 9); }}};
  for (uint8_t guest = 0; guest < kGuests; ++guest) {
    const std::string which = std::to_string(guest);
    operations.push_back({"set " + which, [guest] { w.put(guest, guest + 1); }});
    operations.push_back({"withdraw " + which, [guest] { w.put(guest, 0); }});
    operations.push_back({"clear " + which, [guest] { w.clear(guest); }});
  }
  try_every_sequence(w, operations, 5);
}

}  // namespace
}  // namespace control
