// SPDX-License-Identifier: MIT
// Drives the library and a reference model alike. ci/property is the way to run it.
#include <cinttypes>
#include <cstdio>
#include <exception>

#include "episode.h"
#include "journal.h"
#include "milestone.h"

namespace property {
namespace {

constexpr uint64_t kEpisodeLength = 2000;

// Each episode's seed gives the next, so the one that failed can be the first of a new run.
bool agree(uint64_t operations, uint64_t seed) {
  for (uint64_t done = 0; done < operations; seed = Random(~seed).bits()) {
    try {
      forget_notes();
      Episode episode(seed);
      for (const uint64_t end = std::min(done + kEpisodeLength, operations); done < end; ++done) {
        episode.operate();
      }
    } catch (const std::exception& error) {
      std::printf("The last operations:\n%sFAILED after %" PRIu64 " operations: %s\n",
                  latest_notes().c_str(), done, error.what());
      std::printf("To repeat it, give ci/property --seed %" PRIu64 "\n", seed);
      return false;
    }
  }
  return true;
}

bool reached_every_milestone() {
  bool all = true;
  for (const Milestone* milestone : Milestone::all()) {
    std::printf("%12" PRIu64 "  %s%s\n", milestone->times(), milestone->name().c_str(),
                milestone->times() == 0 ? ": NEVER REACHED" : "");
    all &= milestone->times() != 0;
  }
  return all;
}

}  // namespace
}  // namespace property

int main(int argc, char** argv) {
  uint64_t operations = 0;
  uint64_t seed = 0;
  if (argc != 3 || std::sscanf(argv[1], "%" SCNu64, &operations) != 1 ||
      std::sscanf(argv[2], "%" SCNu64, &seed) != 1) {
    std::fprintf(stderr, "usage: %s OPERATIONS SEED\n", argv[0]);
    return 2;
  }
  if (!property::agree(operations, seed)) {
    return 1;
  }
  if (!property::reached_every_milestone()) {
    std::printf("FAILED: %" PRIu64 " operations agree, but did not reach every state\n",
                operations);
    return 1;
  }
  std::printf("%" PRIu64 " operations agree\n", operations);
  return 0;
}
