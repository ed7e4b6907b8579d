// SPDX-License-Identifier: MIT
// Call chains in AArch32, where each compiler has its own frame layout, and most code has none.
#include "vpmu/vpmu.h"

namespace {

constexpr uint32_t kThumbBit = 1;

class Memory {
 public:
  Memory(vpmu_stack_reader* read, void* context) : read_(read), context_(context) {}

  // 0 if it cannot be read, which is no frame, return address or call.
  uint32_t word(uint32_t address) const { return static_cast<uint32_t>(from(address)); }

  bool follows_call(uint32_t address) const {
    if ((address & kThumbBit) != 0) {
      const uint16_t last = halfword(address - kThumbBit - 2);
      // BLX with a register; BL and BLX with an offset.
      return (last & 0xff87) == 0x4780 ||
             ((last & 0xc000) == 0xc000 && (halfword(address - kThumbBit - 4) & 0xf800) == 0xf000);
    }
    const uint32_t last = address % 4 == 0 ? word(address - 4) : 0;
    // BL, BLX with an offset, and BLX with a register.
    return (last & 0x0f000000) == 0x0b000000 || (last & 0xfe000000) == 0xfa000000 ||
           (last & 0x0ffffff0) == 0x012fff30;
  }

 private:
  uint16_t halfword(uint32_t address) const { return static_cast<uint16_t>(from(address)); }

  uint64_t from(uint32_t address) const {
    uint64_t both;
    return read_(context_, address & ~7U, &both) ? both >> (address % 8 * 8) : 0;
  }

  vpmu_stack_reader* read_;
  void* context_;
};

struct Record {
  uint32_t caller = 0;
  uint32_t address = 0;  // 0 if there is no record.
};

// A frame lies above the last, and within the largest stack that Linux gives by default.
bool rises(uint32_t from, uint32_t frame) {
  constexpr uint32_t kLargestStack = 8 << 20;
  return frame % 4 == 0 && frame >= from && frame - from < kLargestStack;
}

// Offsets from the frame pointer.
struct Layout {
  int32_t caller;
  int32_t address;
};

constexpr Layout kApcs{-12, -4};
constexpr Layout kGcc{-4, 0};   // In A32.
constexpr Layout kAapcs{0, 4};  // And Clang's.

Record record_in(const Layout& layout, const Memory& memory, uint32_t frame) {
  const uint32_t address = memory.word(frame + layout.address);
  return memory.follows_call(address) ? Record{memory.word(frame + layout.caller), address}
                                      : Record{};
}

// Data can look like a call, so a layout that also leads to a caller's frame is preferred.
Record record_at(const Memory& memory, uint32_t frame) {
  // APCS alone saves sp, which was just above the frame or above up to four arguments.
  if (memory.word(frame - 8) - (frame + 4) <= 16) {
    if (const Record apcs = record_in(kApcs, memory, frame); apcs.address != 0) {
      return apcs;
    }
  }
  const Record gcc = record_in(kGcc, memory, frame);
  if (rises(frame + 1, gcc.caller)) {
    return gcc;
  }
  const Record aapcs = record_in(kAapcs, memory, frame);
  return rises(frame + 1, aapcs.caller) || gcc.address == 0 ? aapcs : gcc;
}

// GCC's leaf functions save the frame pointer alone, which leaves the return address in lr.
Record leaf_record(const Memory& memory, const vpmu_arm_frame32& start) {
  const uint32_t caller = memory.word(start.fp);
  const bool is_leaf = rises(start.fp, caller) && memory.follows_call(memory.word(caller)) &&
                       memory.follows_call(start.lr);
  return is_leaf ? Record{caller, start.lr} : Record{};
}

}  // namespace

unsigned vpmu_arm_walk_stack32(const vpmu_arm_frame32* start, vpmu_stack_reader* read,
                               void* context, uint64_t* addresses, unsigned room) {
  const Memory memory(read, context);
  uint32_t lowest = start->sp;
  uint32_t frame = start->fp;
  unsigned depth = 0;
  while (depth < room && rises(lowest, frame)) {
    // First, since what lies around a leaf's frame may be left from other calls.
    Record record = depth == 0 ? leaf_record(memory, *start) : Record{};
    if (record.address == 0) {
      record = record_at(memory, frame);
    }
    if (record.address == 0) {
      break;
    }
    addresses[depth++] = record.address & ~kThumbBit;
    lowest = frame + 1;
    frame = record.caller;
  }
  return depth;
}
