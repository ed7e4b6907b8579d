// SPDX-License-Identifier: MIT
// Walks of stacks that a guest has made.
#include <gtest/gtest.h>
#include <vpmu/vpmu.h>

#include <map>
#include <vector>

namespace {

using Addresses = std::vector<uint64_t>;

class Stack : public testing::Test {
 protected:
  void frame(uint64_t at, uint64_t caller, uint64_t address) {
    memory_[at] = caller;
    memory_[at + 8] = address;
  }

  Addresses walk(uint64_t from, bool many_stacks = false, unsigned room = VPMU_MAX_FRAMES) {
    Addresses addresses(room);
    addresses.resize(vpmu_arm_walk_stack(from, many_stacks, read, this, addresses.data(), room));
    return addresses;
  }

 private:
  static bool read(void* context, uint64_t address, uint64_t* word) {
    EXPECT_EQ(address % 8, 0);
    const auto& memory = static_cast<Stack*>(context)->memory_;
    const auto found = memory.find(address);
    *word = found != memory.end() ? found->second : 0;
    return found != memory.end();
  }

  std::map<uint64_t, uint64_t> memory_;
};

TEST_F(Stack, EndsAtANullUnmappedOrMisalignedFrame) {
  for (const uint64_t end : {0x0, 0x9000, 0x8044}) {
    frame(0x8000, 0x8020, 0x401000);
    frame(0x8020, end, 0x402000);
    EXPECT_EQ(walk(0x8000), (Addresses{0x401000, 0x402000}));
  }
}

TEST_F(Stack, EndsAtWhatCannotBeAReturnAddress) {
  for (const uint64_t junk : {0x0, 0x10, 0x402001, -512, -4092}) {
    frame(0x8000, 0x8020, 0x401000);
    frame(0x8020, 0, junk);
    EXPECT_EQ(walk(0x8000), Addresses{0x401000});
  }
}

TEST_F(Stack, ACycleIsWalkedOnce) {
  frame(0x8000, 0x8020, 0x401000);
  frame(0x8020, 0x8000, 0x402000);
  frame(0x9000, 0x9000, 0x403000);
  for (const bool many_stacks : {false, true}) {
    EXPECT_EQ(walk(0x8000, many_stacks), (Addresses{0x401000, 0x402000}));
    EXPECT_EQ(walk(0x9000, many_stacks), Addresses{0x403000});
  }
}

TEST_F(Stack, OnlyAKernelGoesOnInALowerStack) {
  frame(0x8000, 0x4000, 0x401000);
  frame(0x4000, 0, 0x402000);
  EXPECT_EQ(walk(0x8000).size(), 1);
  EXPECT_EQ(walk(0x8000, true).size(), 2);
}

TEST_F(Stack, AnEnormousOneIsCutToTheRoom) {
  for (uint64_t at = 0x8000; at < 0x80000; at += 16) {
    frame(at, at + 16, 0x401000);
  }
  EXPECT_EQ(walk(0x8000).size(), VPMU_MAX_FRAMES);
  EXPECT_EQ(walk(0x8000, false, 0).size(), 0);
}

}  // namespace
