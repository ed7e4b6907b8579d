// SPDX-License-Identifier: MIT
// Call chains. An AArch64 frame record is two words: the caller's record, and the return address.
#include "vpmu/vpmu.h"

unsigned vpmu_arm_walk_stack(uint64_t frame, bool many_stacks, vpmu_stack_reader* read,
                             void* context, uint64_t* addresses, unsigned room) {
  constexpr uint64_t kWord = sizeof(uint64_t);
  constexpr uint64_t kInstruction = 4;
  // No code is in the first page or the last, whose numbers perf takes for its context markers.
  constexpr uint64_t kPage = 4096;

  uint64_t lowest = frame;
  unsigned depth = 0;
  while (depth < room && frame != 0 && frame % kWord == 0) {
    uint64_t caller;
    uint64_t address;
    if (!read(context, frame, &caller) || !read(context, frame + kWord, &address) ||
        address < kPage || ~address < kPage || address % kInstruction != 0) {
      break;
    }
    addresses[depth++] = address;
    // A cycle has to come down to where it has been.
    if (caller <= frame) {
      if (!many_stacks || caller >= lowest) {
        break;
      }
      lowest = caller;
    }
    frame = caller;
  }
  return depth;
}
