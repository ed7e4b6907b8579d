// SPDX-License-Identifier: MIT
#include <gtest/gtest.h>

#include <initializer_list>
#include <map>
#include <random>
#include <vector>

#include "vpmu/vpmu.h"

namespace {

using Chain = std::vector<uint64_t>;

constexpr uint32_t kNop = 0x01000000;
constexpr uint32_t kCall = 0x40000400;
constexpr uint32_t kCallRegister = 0x9fc04000;  // call %g1
constexpr uint32_t kSave = 0x9de3bf50;
constexpr uint32_t kRestore = 0x81e80000;
constexpr uint32_t kRet = 0x81c7e008;
constexpr uint32_t kRetl = 0x81c3e008;
constexpr uint32_t kReturn = 0x81cfe008;
constexpr uint32_t kMoveToO7 = 0x9e100001;
constexpr uint32_t branch(int words) { return 0x10680000 | (words & 0x7ffff); }
constexpr uint32_t branch_if_not_zero(int words) { return 0x12680000 | (words & 0x7ffff); }

constexpr uint64_t kCode = 0x100000;
constexpr uint64_t kLeafCall = 0x180000;
constexpr uint64_t kBias = 2047;

// A chain of functions, of which the innermost `live` have their windows in registers.
class Stack {
 public:
  Stack(unsigned depth, unsigned live, bool wide = true) {
    uint64_t sp = wide ? 0x7feff000000 - kBias : 0xff000000;
    frame = {.pc = kCode,
             .npc = kCode + 4,
             .o6 = sp,
             .o7 = kLeafCall,
             .windows = nullptr,
             .nr_windows = 0,
             .wide = wide};
    words[kLeafCall] = kCall;
    code({kCall, kNop});
    for (uint64_t level = 0; level < depth; ++level, sp += 192) {
      const vpmu_sparc_window window{sp + 192, 0x200000 + 64 * level};
      words[window.i7] = level % 2 == 0 ? kCall : kCallRegister;
      chain.push_back(window.i7 + 8);
      // Where a live window will be spilled, an earlier call has left its own.
      spill(sp, level < live ? vpmu_sparc_window{sp + 192, kLeafCall} : window);
      if (level < live) {
        windows.push_back(window);
      }
    }
  }

  void spill(uint64_t sp, const vpmu_sparc_window& window) {
    uint64_t address = sp % 2 != 0 ? sp + kBias + 112 : sp + 56;
    for (const uint64_t value : {window.i6, window.i7}) {
      if (sp % 2 != 0) {
        words[address] = value >> 32;
        address += 4;
      }
      words[address] = static_cast<uint32_t>(value);
      address += 4;
    }
  }

  void code(std::initializer_list<uint32_t> instructions) {
    uint64_t address = kCode;
    for (const uint32_t instruction : instructions) {
      words[address] = instruction;
      address += 4;
    }
  }

  Chain walk(unsigned room = VPMU_MAX_FRAMES) {
    frame.windows = windows.data();
    frame.nr_windows = windows.size();
    Chain found(room);
    found.resize(vpmu_sparc_walk_stack(&frame, read, this, found.data(), room));
    return found;
  }

  Chain chain_from_leaf() const {
    Chain longer{kLeafCall + 8};
    longer.insert(longer.end(), chain.begin(), chain.end());
    return longer;
  }

  vpmu_sparc_frame frame;
  std::vector<vpmu_sparc_window> windows;
  std::map<uint64_t, uint32_t> words;
  Chain chain;

 private:
  static bool read(void* context, uint64_t address, uint64_t* word) {
    EXPECT_EQ(address % 4, 0U);
    const auto& words = static_cast<Stack*>(context)->words;
    const auto found = words.find(address);
    *word = found != words.end() ? found->second : 0;
    return found != words.end();
  }
};

TEST(SparcStack, CrossesFromLiveWindowsToSpilledOnes) {
  for (const bool wide : {true, false}) {
    for (unsigned live = 1; live <= 7; ++live) {
      Stack stack(12, live, wide);
      EXPECT_EQ(stack.walk(), stack.chain) << live << " live, wide " << wide;
    }
  }
}

TEST(SparcStack, NarrowCodeIgnoresTheHighHalves) {
  Stack stack(4, 2, /*wide=*/false);
  for (vpmu_sparc_window& window : stack.windows) {
    window = {window.i6 | 0xdeadULL << 32, window.i7 | 0xbeefULL << 32};
  }
  EXPECT_EQ(stack.walk(), stack.chain);
}

TEST(SparcStack, UsesO7OnlyInAFunctionWithoutAWindow) {
  const struct {
    std::initializer_list<uint32_t> code;
    bool has_window;
  } cases[] = {
      {{kNop, kSave, kCall}, false},
      {{kNop, kRetl, kNop}, false},
      {{kNop, kCall, kMoveToO7}, false},
      {{kNop, branch_if_not_zero(-1), kNop, kRetl}, false},
      {{branch(3), kNop, kRet, kRetl}, false},
      {{branch_if_not_zero(4), kNop, branch(-2), kNop, kRet}, true},
      {{kNop, kRet, kRestore}, true},
      {{kNop, kReturn, kNop}, true},
      {{kRestore, kRetl}, true},
      {{kCall, kRestore}, true},
      {{kCallRegister, kNop}, true},
  };
  for (const auto& each : cases) {
    Stack stack(3, 2);
    stack.code(each.code);
    EXPECT_EQ(stack.walk(), each.has_window ? stack.chain : stack.chain_from_leaf())
        << "case " << &each - cases;
  }
}

TEST(SparcStack, InADelaySlotTheTransferDecides) {
  for (const auto& [transfer, has_window] :
       {std::pair{kCall, true}, {kRet, true}, {kRetl, false}, {kReturn, false}}) {
    Stack stack(3, 2);
    stack.code({transfer, kNop, has_window ? kRetl : kRet, kNop, has_window ? kSave : kCall});
    stack.frame.pc = kCode + 4;
    stack.frame.npc = kCode + 16;
    EXPECT_EQ(stack.walk(), has_window ? stack.chain : stack.chain_from_leaf()) << transfer;
  }
}

TEST(SparcStack, EndsAtTheFirstWindowThatMakesNoSense) {
  const Stack good(6, 4);
  const uint64_t sp = good.windows[2].i6;
  const auto [fp, call] = good.windows[3];
  for (const vpmu_sparc_window bad : {vpmu_sparc_window{sp, call},
                                      {sp - 192, call},
                                      {fp + 2, call},
                                      {0, call},
                                      {fp, call + 2},
                                      {fp, 16},
                                      {fp, ~uint64_t{127}},
                                      {fp, kCode + 4}}) {
    Stack stack = good;
    stack.windows[3] = bad;
    EXPECT_EQ(stack.walk(), Chain(good.chain.begin(), good.chain.begin() + 3));
  }
}

TEST(SparcStack, StaysWithinItsRoom) {
  Stack stack(200, 7);
  stack.code({kRetl});
  const Chain whole = stack.chain_from_leaf();
  for (const unsigned room : {0, 1, 8, VPMU_MAX_FRAMES}) {
    EXPECT_EQ(stack.walk(room), Chain(whole.begin(), whole.begin() + room));
  }
}

TEST(SparcStack, AnyContentCostsABoundedNumberOfReads) {
  struct Noise {
    std::mt19937_64 random{1};
    unsigned reads = 0;
  } noise;
  const auto read = [](void* context, uint64_t address, uint64_t* word) {
    auto& noise = *static_cast<Noise*>(context);
    EXPECT_EQ(address % 4, 0U);
    ++noise.reads;
    *word = noise.random() % 2 != 0 ? branch(0) : static_cast<uint32_t>(noise.random());
    return true;
  };
  for (unsigned round = 0; round < 2000; ++round) {
    const vpmu_sparc_window window{noise.random(), noise.random() & ~uint64_t{3}};
    const uint64_t pc = noise.random() & ~uint64_t{round % 4};
    const vpmu_sparc_frame frame{pc,
                                 round % 3 != 0 ? pc + 4 : noise.random(),
                                 noise.random(),
                                 noise.random(),
                                 &window,
                                 round % 2,
                                 round % 5 != 0};
    uint64_t addresses[16];
    noise.reads = 0;
    EXPECT_LE(vpmu_sparc_walk_stack(&frame, read, &noise, addresses, 16), 16U);
    EXPECT_LE(noise.reads, 1000U);
  }
}

}  // namespace
