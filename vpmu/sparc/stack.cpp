// SPDX-License-Identifier: MIT
// Call chains. A function's window holds its caller's stack pointer in %i6, and the address of the
// call in %i7. A window that has been spilled is at its own function's stack pointer. The innermost
// function may have no window yet, or never take one; its own instructions tell.
#include "core/bits.hpp"
#include "vpmu/vpmu.h"

namespace {

using vpmu::Field;

constexpr uint64_t kInstructionSize = 4;
constexpr uint64_t kPastDelaySlot = 2 * kInstructionSize;

class Instruction {
 public:
  explicit Instruction(uint32_t bits) : bits_(bits) {}

  bool calls() const { return kOp.get(bits_) == kCall || (is(kJmpl) && kRd.get(bits_) == kO7); }
  bool jumps_indirectly() const { return is(kJmpl) && !calls(); }
  bool returns_from_leaf() const { return jumps_indirectly() && kRs1.get(bits_) == kO7; }
  bool returns_from_window() const { return jumps_indirectly() && kRs1.get(bits_) == kI7; }
  bool saves() const { return is(kSave); }
  bool restores() const { return is(kRestore); }
  bool restores_and_returns() const { return is(kReturn); }

  // In a call's delay slot, this makes it a leaf's tail call.
  bool moves_to_o7() const { return is(kOr) && kRd.get(bits_) == kO7; }

  bool jumps() const { return branches() && kCondition.get(bits_) == kAlways; }
  bool branches() const {
    return kOp.get(bits_) == kBranch &&
           (kOp2.get(bits_) == kBPcc || kOp2.get(bits_) == kBicc || kOp2.get(bits_) == kBPr);
  }

  // Of a branch.
  uint64_t target(uint64_t pc) const {
    const unsigned form = kOp2.get(bits_);
    const unsigned width = form == kBicc ? 22 : form == kBPcc ? 19 : 16;
    const uint64_t words = form == kBPr ? Field{21, 20}.get(bits_) << 14 | Field{13, 0}.get(bits_)
                                        : bits_ & vpmu::ones(width);
    const uint64_t sign = uint64_t{1} << (width - 1);
    return pc + ((words ^ sign) - sign) * kInstructionSize;
  }

 private:
  enum Op : unsigned { kBranch = 0, kCall = 1, kArithmetic = 2 };
  enum Op2 : unsigned { kBPcc = 1, kBicc = 2, kBPr = 3 };
  enum Op3 : unsigned { kOr = 0x02, kJmpl = 0x38, kReturn = 0x39, kSave = 0x3c, kRestore = 0x3d };
  static constexpr Field kOp{31, 30};
  static constexpr Field kRd{29, 25};
  static constexpr Field kCondition{28, 25};
  static constexpr Field kOp2{24, 22};
  static constexpr Field kOp3{24, 19};
  static constexpr Field kRs1{18, 14};
  static constexpr unsigned kAlways = 8;
  static constexpr unsigned kO7 = 15;
  static constexpr unsigned kI7 = 31;

  bool is(Op3 which) const { return kOp.get(bits_) == kArithmetic && kOp3.get(bits_) == which; }

  uint32_t bits_;
};

class Memory {
 public:
  Memory(bool wide, vpmu_stack_reader* read, void* context)
      : read_(read), context_(context), address_mask_(vpmu::ones(wide ? 64 : 32)) {}

  uint64_t masked(uint64_t address) const { return address & address_mask_; }

  // These two give 0 for what can't be read.
  Instruction instruction(uint64_t address) const { return Instruction(word(address)); }

  vpmu_sparc_window spilled_window(uint64_t sp) const {
    return {.i6 = spilled_register(sp, 14), .i7 = spilled_register(sp, 15)};
  }

  // An odd stack pointer is biased, and its frame has 64-bit registers.
  uint64_t frame_at(uint64_t sp) const { return masked(sp % 2 != 0 ? sp + 2047 : sp); }

  bool is_callers_stack(uint64_t caller, uint64_t sp) const {
    return frame_at(caller) > frame_at(sp) && frame_at(caller) % 8 == 0;
  }

  // No code is in the first page or the last, whose numbers perf takes for its context markers.
  // Code that is not mapped just now gets the benefit of the doubt.
  bool is_call(uint64_t address) const {
    constexpr uint64_t kPage = 8192;
    if (address < kPage || ~address < kPage || address % kInstructionSize != 0) {
      return false;
    }
    const uint32_t bits = word(address);
    return bits == 0 || Instruction(bits).calls();
  }

 private:
  uint32_t word(uint64_t address) const {
    uint64_t value = 0;
    return read_(context_, masked(address), &value) ? static_cast<uint32_t>(value) : 0;
  }

  uint64_t spilled_register(uint64_t sp, uint64_t index) const {
    if (sp % 2 == 0) {
      return word(frame_at(sp) + 4 * index);
    }
    const uint64_t address = frame_at(sp) + 8 * index;
    return uint64_t{word(address)} << 32 | word(address + 4);
  }

  vpmu_stack_reader* read_;
  void* context_;
  uint64_t address_mask_;
};

enum class Answer : uint8_t { kUnknown, kNo, kYes };

// Whether a function that is yet to execute the instruction at `pc` has a window of its own.
Answer has_window_before(uint64_t pc, const Memory& memory) {
  const Instruction next = memory.instruction(pc);
  if (next.saves() || next.returns_from_leaf()) {
    return Answer::kNo;
  }
  if (next.calls()) {
    return memory.instruction(pc + kInstructionSize).moves_to_o7() ? Answer::kNo : Answer::kYes;
  }
  return next.restores() || next.restores_and_returns() || next.returns_from_window()
             ? Answer::kYes
             : Answer::kUnknown;
}

// Follows one path from `pc`, towards the function's next call or its return.
Answer look_ahead(uint64_t pc, const Memory& memory) {
  constexpr unsigned kMaxSteps = 256;
  uint64_t way_out = 0;  // The furthest that a branch not taken would have led.
  for (unsigned step = 0; step < kMaxSteps; ++step) {
    const Instruction next = memory.instruction(pc);
    if (const Answer answer = has_window_before(pc, memory);
        answer != Answer::kUnknown || next.jumps_indirectly()) {
      return answer;
    }
    if (next.jumps()) {
      pc = next.target(pc) <= pc && way_out > pc ? way_out : next.target(pc);
      way_out = 0;
    } else {
      way_out = next.branches() && next.target(pc) > way_out ? next.target(pc) : way_out;
      pc += kInstructionSize;
    }
  }
  return Answer::kUnknown;
}

Answer has_window(const vpmu_sparc_frame& start, const Memory& memory) {
  if (start.npc == start.pc + kInstructionSize) {
    return look_ahead(start.pc, memory);
  }
  // In a delay slot, the transfer before it has been executed and may have left the function.
  const uint64_t transfer = start.pc - kInstructionSize;
  if (memory.instruction(transfer).restores_and_returns()) {
    return Answer::kNo;
  }
  Answer answer = has_window_before(transfer, memory);
  answer = answer != Answer::kUnknown ? answer : has_window_before(start.pc, memory);
  return answer != Answer::kUnknown ? answer : look_ahead(start.npc, memory);
}

}  // namespace

unsigned vpmu_sparc_walk_stack(const vpmu_sparc_frame* start, vpmu_stack_reader* read,
                               void* context, uint64_t* addresses, unsigned room) {
  const Memory memory(start->wide, read, context);
  if ((start->pc | start->npc) % kInstructionSize != 0 || memory.frame_at(start->o6) % 8 != 0 ||
      room == 0) {
    return 0;
  }
  unsigned depth = 0;
  // In doubt, %o7 may add a false frame, but no true one is left out. In the delay slot of a
  // leaf's tail call, it holds that call and the true one is in some other register.
  const uint64_t o7 = memory.masked(start->o7);
  if (has_window(*start, memory) != Answer::kYes && o7 + kInstructionSize != start->pc &&
      memory.is_call(o7)) {
    addresses[depth++] = o7 + kPastDelaySlot;
  }
  uint64_t sp = start->o6;
  for (unsigned index = 0; depth < room; ++index) {
    const vpmu_sparc_window window =
        index < start->nr_windows ? start->windows[index] : memory.spilled_window(sp);
    const uint64_t call = memory.masked(window.i7);
    if (!memory.is_callers_stack(window.i6, sp) || !memory.is_call(call)) {
      break;
    }
    addresses[depth++] = call + kPastDelaySlot;
    sp = window.i6;
  }
  return depth;
}
