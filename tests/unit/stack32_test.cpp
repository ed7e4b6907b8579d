// SPDX-License-Identifier: MIT
// Walks of AArch32 stacks, as each compiler lays them out and as a guest may forge them.
#include <gtest/gtest.h>
#include <vpmu/vpmu.h>

#include <map>
#include <vector>

namespace {

using Addresses = std::vector<uint64_t>;

constexpr uint32_t kSp = 0x7ff0;
// Return addresses.
constexpr uint32_t kFirst = 0x10104;
constexpr uint32_t kSecond = 0x10208;

class Stack32 : public testing::Test {
 protected:
  Stack32() {
    put(kFirst - 4, {0xeb000010});   // BL
    put(kSecond - 4, {0xe12fff33});  // BLX r3
  }

  void put(uint32_t at, std::initializer_list<uint32_t> words) {
    for (const uint64_t word : words) {
      uint64_t& both = memory_[at & ~7U];
      const unsigned shift = at % 8 * 8;
      both = (both & ~(uint64_t{UINT32_MAX} << shift)) | word << shift;
      at += 4;
    }
  }

  Addresses walk(uint32_t fp, uint32_t lr = 0, uint32_t sp = kSp) {
    const vpmu_arm_frame32 start{fp, sp, lr};
    Addresses addresses(VPMU_MAX_FRAMES);
    addresses.resize(vpmu_arm_walk_stack32(&start, read, this, addresses.data(), VPMU_MAX_FRAMES));
    return addresses;
  }

 private:
  static bool read(void* context, uint64_t address, uint64_t* word) {
    EXPECT_EQ(address & ~uint64_t{0xfffffff8}, 0);
    const auto& memory = static_cast<Stack32*>(context)->memory_;
    const auto found = memory.find(address);
    *word = found != memory.end() ? found->second : 0xeb000000;
    return found != memory.end();
  }

  std::map<uint64_t, uint64_t> memory_;
};

TEST_F(Stack32, Apcs) {
  put(0x8000, {0x802c, 0x8010, kFirst, 0x1000c});
  put(0x8020, {0, 0x8030, kSecond, 0x1010c});
  EXPECT_EQ(walk(0x800c), (Addresses{kFirst, kSecond}));
}

TEST_F(Stack32, Gcc) {
  put(0x8000, {0x8024, kFirst});
  put(0x8020, {0, kSecond});
  EXPECT_EQ(walk(0x8004, kSecond), (Addresses{kFirst, kSecond}));
}

TEST_F(Stack32, AGccLeafHasItsCallerInTheLinkRegister) {
  put(0x8000, {kSecond, 0x8024});  // The first word is left from an earlier call.
  put(0x8020, {0, kSecond});
  EXPECT_EQ(walk(0x8004, kFirst), (Addresses{kFirst, kSecond}));
}

TEST_F(Stack32, AapcsInThumbCode) {
  put(0x20000, {0xf802f000, 0x4798bf00});  // BL; NOP; BLX r3
  put(0x8000, {0x8020, 0x20005});
  put(0x8020, {0x8040, 0x20009});
  put(0x8040, {0, 0x20007});
  EXPECT_EQ(walk(0x8000), (Addresses{0x20004, 0x20008}));
}

TEST_F(Stack32, AStackWhoseAddressesLookLikeCalls) {
  put(0xab008000, {0xab008024, kFirst});
  put(0xab008020, {0xab008044, kSecond});
  put(0xab008040, {0, kFirst});
  EXPECT_EQ(walk(0xab008004, 0, 0xab008000), (Addresses{kFirst, kSecond, kFirst}));

  put(0x8000, {0x8020, kFirst});
  put(0x801c, {0x0b000000, 0, kSecond});  // A local variable, and an AAPCS record.
  EXPECT_EQ(walk(0x8000), (Addresses{kFirst, kSecond}));
}

TEST_F(Stack32, ARegisterThatIsNoFramePointerGivesNothing) {
  put(0x8000, {0x8020, 0x8040, kFirst + 4, 0x9000, 5});
  for (const uint32_t fp : {0x0U, 0x8000U, 0x8002U, 0x8008U, 0xfffffffcU}) {
    EXPECT_EQ(walk(fp, kFirst), Addresses{});
  }
}

TEST_F(Stack32, AFrameLiesInTheStack) {
  put(0x1000000, {0, kFirst});
  EXPECT_EQ(walk(0x1000004, 0, 0x1000000), Addresses{kFirst});
  EXPECT_EQ(walk(0x1000004, 0, 0x1000008), Addresses{});
  EXPECT_EQ(walk(0x1000004, 0, kSp), Addresses{});
}

TEST_F(Stack32, ACycleIsWalkedOnce) {
  put(0x8000, {0x8024, kFirst});
  put(0x8020, {0x8004, kSecond});
  put(0x9000, {0x9004, kFirst});
  EXPECT_EQ(walk(0x8004), (Addresses{kFirst, kSecond}));
  EXPECT_EQ(walk(0x9004), Addresses{kFirst});
}

TEST_F(Stack32, AnEnormousOneIsCutToTheRoom) {
  for (uint32_t at = 0x8000; at < 0x10000; at += 16) {
    put(at, {at + 20, kFirst});
  }
  EXPECT_EQ(walk(0x8004).size(), VPMU_MAX_FRAMES);
}

}  // namespace
