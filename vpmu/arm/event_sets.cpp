// SPDX-License-Identifier: MIT
// Which of Arm's events concern the guest's own core alone, and what a filter opens.
#include "arm/host.hpp"
#include "arm/layout.hpp"
#include "core/bits.hpp"
#include "vpmu/vpmu.h"

namespace vpmu::arm {
namespace {

struct Range {
  uint16_t first;
  uint16_t last;
};

// clang-format off
constexpr Range kBasic[] = {
  {0x0000, 0x0000},  // SW_INCR
  {0x0006, 0x0012},  // Instructions, loads, stores, exceptions, branches, cycles
  {0x001c, 0x001c},  // TTBR_WRITE_RETIRED
  {0x001e, 0x001e},  // CHAIN
  {0x0021, 0x0022},  // Branches
  {0x003a, 0x003a},  // OP_RETIRED
  {0x4004, 0x4004},  // CNT_CYCLES
};

// The architecture defines these, so they mean the same on every core.
constexpr Range kCommonCore[] = {
  {0x0001, 0x0005}, {0x0014, 0x0015}, {0x001f, 0x001f}, {0x0039, 0x0039},  // Level 1 caches
  {0x4006, 0x4006},
  {0x0025, 0x0026}, {0x002d, 0x0030}, {0x0034, 0x0035},                    // TLBs
  {0x0013, 0x0013}, {0x4020, 0x4022}, {0x4024, 0x4026},                    // Its loads and stores
  {0x001b, 0x001b}, {0x003b, 0x003b}, {0x8000, 0x811f},                    // Kinds of operation
  {0x0023, 0x0024}, {0x003c, 0x003f}, {0x4005, 0x4005}, {0x8158, 0x816b},  // Stalls
};

// Numbers that each maker may define. Arm recommends a meaning, which its own cores follow.
constexpr Range kRecommendedCore[] = {
  {0x0040, 0x0048},                    // The level 1 data cache
  {0x004c, 0x004f}, {0x005c, 0x005f},  // TLBs
  {0x0066, 0x007e},                    // Its loads and stores, and kinds of operation
  {0x0081, 0x0091},                    // Exceptions, and ordered accesses
};

constexpr Range kLevel2Cache[] = {
  {0x0016, 0x0018}, {0x0020, 0x0020}, {0x0027, 0x0028}, {0x0050, 0x0058}, {0x4009, 0x400a},
};

// Arm's parts in which each core has a level 2 cache to itself. In the others, such as the
// Cortex-A53, A57 and A72, a cluster may share it, and it is the last level.
constexpr uint16_t kPartsWithOwnLevel2[] = {
  0xd0a, 0xd0b, 0xd0d, 0xd41, 0xd4b,  // Cortex-A75, A76, A77, A78, A78C
  0xd47, 0xd4d, 0xd81, 0xd87,         // Cortex-A710, A715, A720, A725
  0xd44, 0xd48, 0xd4e, 0xd82, 0xd85,  // Cortex-X1 to X4, X925
  0xd0c, 0xd49, 0xd8e,                // Neoverse N1 to N3
  0xd40, 0xd4f, 0xd84, 0xd83,         // Neoverse V1 to V3, V3AE
};

// Other numbers that are known to count a core's own level 1 caches and TLBs. Linux uses them for
// perf's cache events.
struct OwnEvents {
  uint8_t implementer;
  Range parts;
  Range events;
};
constexpr OwnEvents kMakersOwn[] = {
  {0x41, {0xd03, 0xd04}, {0xc2, 0xc2}},                                        // Cortex-A53, A35
  {0x42, {0x00f, 0x00f}, {0x40, 0x43}}, {0x42, {0x00f, 0x00f}, {0x4c, 0x4f}},  // Brahma-B15
  {0x42, {0x516, 0x516}, {0x40, 0x43}}, {0x42, {0x516, 0x516}, {0x4c, 0x4f}},  // Vulcan
  {0x43, {0x0a1, 0x0af}, {0x40, 0x43}}, {0x43, {0x0a1, 0x0af}, {0x4c, 0x4f}},  // ThunderX, X2
  {0x43, {0x0a1, 0x0a3}, {0xe9, 0xed}},
};

// The Cortex-A15 and Brahma-B15 can't count retired branches, so perf's `branches` is PC_WRITE_SPEC.
constexpr OwnEvents kMakersBasic[] = {
  {0x41, {0xc0f, 0xc0f}, {0x76, 0x76}}, {0x42, {0x00f, 0x00f}, {0x76, 0x76}},
};
// clang-format on

constexpr Field kMidrImplementer{31, 24};
constexpr Field kMidrPart{15, 4};
constexpr unsigned kArmLimited = 0x41;

constexpr bool has_own_level2(uint32_t midr) {
  bool listed = false;
  for (const uint16_t part : kPartsWithOwnLevel2) {
    listed |= part == kMidrPart.get(midr);
  }
  return listed;
}

void add(vpmu_events& events, const Range& range) {
  for (unsigned number = range.first; number <= range.last; ++number) {
    events.words[number / 32] |= bit(number % 32);
  }
}

template <size_t N>
void add(vpmu_events& events, const Range (&ranges)[N]) {
  for (const Range& range : ranges) {
    add(events, range);
  }
}

template <size_t N>
void add(vpmu_events& events, const OwnEvents (&table)[N], uint32_t midr) {
  const unsigned part = kMidrPart.get(midr);
  for (const OwnEvents& own : table) {
    if (own.implementer == kMidrImplementer.get(midr) && own.parts.first <= part &&
        part <= own.parts.last) {
      add(events, own.events);
    }
  }
}

void fill_set(uint32_t midr, uint32_t set, vpmu_events& events) {
  for (uint32_t& word : events.words) {
    word = set == VPMU_EVENTS_ALL ? ~0U : 0;
  }
  add(events, kBasic);
  add(events, kMakersBasic, midr);
  if (set != VPMU_EVENTS_CORE) {
    return;
  }
  add(events, kCommonCore);
  add(events, kMakersOwn, midr);
  if (kMidrImplementer.get(midr) == kArmLimited) {
    add(events, kRecommendedCore);
    if (has_own_level2(midr)) {
      add(events, kLevel2Cache);
    }
  }
}

}  // namespace
}  // namespace vpmu::arm

using namespace vpmu::arm;

vpmu_status vpmu_arm_open_events(const vpmu_arm_host* host, const vpmu_filter* filter,
                                 vpmu_events* open) {
  if (filter->kind > VPMU_FILTER_ALLOW || filter->set > VPMU_EVENTS_ALL ||
      !can_select_all(*host, filter->listed)) {
    return VPMU_ERROR_BAD_FILTER;
  }
  if (filter->kind == VPMU_FILTER_ALLOW) {
    *open = filter->listed;
    open->words[event::kChain / 32] |= vpmu::bit(event::kChain % 32);
    return VPMU_OK;
  }
  fill_set(host->core.midr, filter->set, *open);
  for (unsigned i = 0; i < VPMU_EVENT_WORDS; ++i) {
    open->words[i] &= i < event_words(*host) ? ~filter->listed.words[i] : 0;
  }
  return VPMU_OK;
}
