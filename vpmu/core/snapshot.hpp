// SPDX-License-Identifier: MIT
// The snapshot's format. Every number is little-endian.
//
//   0  "vPMU"
//   4  the version, 2 bytes
//   6  the size of the whole, 2 bytes
//   8  whose PMU: the architecture's name in 6 bytes, its model in one, and its counters in one
//  16  words of 8 bytes, whose meaning is the architecture's
//      a CRC-32 of all that precedes it, 4 bytes
//
// Later versions keep the first eight bytes and the last four.
#pragma once

#include "vpmu/counting.h"

namespace vpmu::snapshot {

struct Identity {
  char architecture[6];
  uint8_t model;
  uint8_t counters;

  constexpr uint64_t word() const {
    uint64_t word = uint64_t{counters} << 56 | uint64_t{model} << 48;
    for (unsigned i = 0; i < sizeof(architecture); ++i) {
      word |= uint64_t{static_cast<uint8_t>(architecture[i])} << (8 * i);
    }
    return word;
  }
};

// A number's place.
struct Bytes {
  size_t offset;
  unsigned size;

  constexpr uint64_t get(const uint8_t* snapshot) const {
    uint64_t value = 0;
    for (unsigned i = size; i != 0; --i) {
      value = value << 8 | snapshot[offset + i - 1];
    }
    return value;
  }

  constexpr void put(uint8_t* snapshot, uint64_t value) const {
    for (unsigned i = 0; i < size; ++i, value >>= 8) {
      snapshot[offset + i] = static_cast<uint8_t>(value);
    }
  }
};

inline constexpr uint32_t kMagicNumber = 0x554d5076;
inline constexpr Bytes kMagic{0, 4};
inline constexpr Bytes kVersion{4, 2};
inline constexpr Bytes kSize{6, 2};
inline constexpr Bytes kIdentity{8, 8};
inline constexpr unsigned kChecksumSize = 4;

constexpr Bytes word(size_t index) { return {16 + 8 * index, 8}; }
constexpr Bytes checksum(size_t size) { return {size - kChecksumSize, kChecksumSize}; }
constexpr size_t size_of(size_t words) { return word(words).offset + kChecksumSize; }

// As zlib computes it. The library may link to nothing.
constexpr uint32_t crc32(const uint8_t* bytes, size_t size) {
  uint32_t crc = ~uint32_t{0};
  for (size_t i = 0; i < size; ++i) {
    crc ^= bytes[i];
    for (unsigned step = 0; step < 8; ++step) {
      crc = (crc >> 1) ^ ((crc & 1) != 0 ? 0xedb88320 : 0);
    }
  }
  return ~crc;
}

class Writer {
 public:
  Writer(uint8_t* snapshot, const Identity& identity) : snapshot_(snapshot) {
    kMagic.put(snapshot, kMagicNumber);
    kVersion.put(snapshot, VPMU_SNAPSHOT_VERSION);
    kIdentity.put(snapshot, identity.word());
  }

  void put(uint64_t value) { word(words_++).put(snapshot_, value); }

  size_t finish() {
    const size_t size = size_of(words_);
    kSize.put(snapshot_, size);
    checksum(size).put(snapshot_, crc32(snapshot_, size - kChecksumSize));
    return size;
  }

 private:
  uint8_t* snapshot_;
  size_t words_ = 0;
};

constexpr vpmu_status check(const uint8_t* snapshot, size_t size, const Identity& identity,
                            size_t words) {
  if (size < size_of(0) || kMagic.get(snapshot) != kMagicNumber || kSize.get(snapshot) != size ||
      checksum(size).get(snapshot) != crc32(snapshot, size - kChecksumSize) ||
      kVersion.get(snapshot) == 0) {
    return VPMU_ERROR_SNAPSHOT_DAMAGED;
  }
  if (kVersion.get(snapshot) > VPMU_SNAPSHOT_VERSION) {
    return VPMU_ERROR_SNAPSHOT_NEWER;
  }
  if (kIdentity.get(snapshot) != identity.word()) {
    return VPMU_ERROR_SNAPSHOT_OTHER_PMU;
  }
  return size == size_of(words) ? VPMU_OK : VPMU_ERROR_SNAPSHOT_DAMAGED;
}

// Of a snapshot that has passed check().
class Reader {
 public:
  explicit Reader(const uint8_t* snapshot) : snapshot_(snapshot) {}

  uint64_t get() { return word(words_++).get(snapshot_); }

 private:
  const uint8_t* snapshot_;
  size_t words_ = 0;
};

}  // namespace vpmu::snapshot
