// SPDX-License-Identifier: MIT
// The library's ring writer and vpmuctl's reader, in two threads under ThreadSanitizer.
//
// Neither thread learns anything of the other but through the ring, so its orderings are all that
// keep their accesses apart. Each waits for the other's progress, and for no time.
#include <algorithm>
#include <atomic>
#include <cstring>
#include <thread>

#include "core/ring_writer.hpp"
#include "host/ring_reader.h"
#include "input.h"

namespace {

using fuzz::require;

constexpr uint32_t kWords = 256;  // The smallest ring, which wraps and fills most often.
constexpr uint64_t kSamples = 20000;
constexpr uint64_t kSamplesOfAGuest = 5;

// Everything in a sample follows from its number, which is its time.
uint32_t serial_of(uint64_t number) { return 1 + number / kSamplesOfAGuest; }
uint8_t frames_of(uint64_t number) { return 1 + number % VPMU_MAX_FRAMES; }

void write(vpmu::RingWriter& writer, uint64_t number) {
  static constexpr uint8_t kUuid[16] = {};
  uint64_t addresses[VPMU_MAX_FRAMES];
  std::ranges::fill(addresses, number);
  vpmu_sample guest{};
  guest.uuid = kUuid;
  vpmu_sample_record record{};
  record.time = number;
  record.serial = guest.serial = serial_of(number);
  record.frames[VPMU_MODE_KERNEL] = frames_of(number);
  writer.write(record, guest, addresses);
}

// A sample that is lost is written again.
void write_all(vpmu::RingWriter& writer, std::atomic<bool>& was_full) {
  for (uint64_t number = 0; number < kSamples;) {
    const uint64_t lost = writer.lost();
    write(writer, number);
    if (writer.lost() == lost) {
      ++number;
    } else {
      was_full.store(true, std::memory_order_relaxed);
      std::this_thread::yield();
    }
  }
}

template <class Record>
Record record_in(std::span<const uint64_t> words) {
  require(words.size_bytes() >= sizeof(Record), "only whole records are published");
  Record record;
  std::memcpy(&record, words.data(), sizeof record);
  return record;
}

struct Checker {
  // Returns the size of the first record.
  size_t check(std::span<const uint64_t> words) {
    const auto header = record_in<vpmu_record_header>(words);
    require(header.words <= words.size(), "only whole records are published");
    lost += header.lost;
    if (header.type == VPMU_RECORD_GUEST) {
      serial = record_in<vpmu_guest_record>(words).serial;
      return header.words;
    }
    const auto sample = record_in<vpmu_sample_record>(words);
    require(sample.time == samples, "samples come once, and in order");
    require(serial == serial_of(samples), "a sample comes after its guest's name");
    const auto addresses = words.first(header.words).subspan(sizeof sample / sizeof(uint64_t));
    require(std::ranges::count(addresses, samples) == frames_of(samples), "a sample is intact");
    ++samples;
    return header.words;
  }

  uint64_t samples = 0;
  uint64_t lost = 0;
  uint32_t serial = 0;
};

}  // namespace

int main() {
  vpmu_ring header{};
  std::vector<uint64_t> words(kWords);
  vpmu::RingWriter writer(header, words.data(), kWords);
  vpmuctl::RingReader reader({0, &header, words, nullptr});
  std::atomic<bool> was_full = false;
  std::thread sampler([&] { write_all(writer, was_full); });
  while (!was_full.load(std::memory_order_relaxed)) {
    std::this_thread::yield();
  }

  Checker checker;
  for (std::vector<uint64_t> buffer; checker.samples < kSamples; std::this_thread::yield()) {
    for (auto rest = reader.peek(buffer); !rest.empty();) {
      const size_t size = checker.check(rest);
      reader.consume(size);
      rest = rest.subspan(size);
    }
  }
  sampler.join();
  require(checker.lost != 0 && checker.lost == writer.lost() &&
              writer.taken() == kSamples + checker.lost,
          "every sample is either read or reported lost");
}
