// SPDX-License-Identifier: MIT
// What every target needs: choices that come from the fuzzer's bytes, and a way to fail.
#pragma once

#include <fuzzer/FuzzedDataProvider.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <span>

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);

namespace fuzz {

inline void require(bool holds, const char* invariant) {
  if (!holds) {
    std::fprintf(stderr, "does not hold: %s\n", invariant);
    std::abort();
  }
}

// Any value can come out, but likely ones are common, so that even random bytes reach deep.
// Once the bytes have run out, every choice is the first.
class Input : public FuzzedDataProvider {
 public:
  using FuzzedDataProvider::FuzzedDataProvider;

  template <class T>
  T any() {
    return ConsumeIntegral<T>();
  }

  bool flag() { return ConsumeBool(); }
  unsigned below(size_t limit) { return ConsumeIntegralInRange<size_t>(0, limit - 1); }
  bool rarely() { return below(16) == 15; }

  template <class T>
  T one_of(std::initializer_list<T> values) {
    return values.begin()[below(values.size())];
  }

  // Small, near a power of two, just short of wrapping, or anything.
  uint64_t number() {
    switch (below(4)) {
      case 0:
        return any<uint8_t>();
      case 1: {
        const uint64_t power = uint64_t{1} << below(64);
        return power - below(4);
      }
      case 2:
        return ~uint64_t{any<uint8_t>()};
      default:
        return any<uint64_t>();
    }
  }

  uint64_t mostly(uint64_t likely) { return rarely() ? number() : likely; }

  // Whether to make one more of a bounded number of steps.
  bool goes_on() { return remaining_bytes() != 0 && steps_++ < kMostSteps; }

 private:
  static constexpr unsigned kMostSteps = 128;

  unsigned steps_ = 0;
};

}  // namespace fuzz
