// SPDX-License-Identifier: MIT
// All that the checks need of an execution state. A folder such as arm64/ supplies it.
#pragma once

#include <cstdint>
#include <span>

#include "instructions.h"
#include "pmu_registers.h"

namespace guest {

// kUser32 is AArch32 at EL0.
enum class Level { kKernel, kUser, kUser32 };

namespace arch {

constexpr bool kIs64Bit = sizeof(uintptr_t) == 8;
constexpr bool is_aarch32(Level level) { return !kIs64Bit || level == Level::kUser32; }

// What one access moves.
constexpr uint64_t register_bits(Level level = Level::kKernel) {
  return is_aarch32(level) ? UINT32_MAX : UINT64_MAX;
}

struct Features {
  unsigned pmu_version;          // version::k*, which from PMUv3 on is ID_AA64DFR0_EL1.PMUVer.
  unsigned aarch32_pmu_version;  // ID_DFR0.PerfMon.
  bool el2;
  bool el3;
  bool aarch32;
};
Features features();

// Reports every ID register that has a PMU field.
void report_id_registers();

// At kernel level, to a register chosen at run time. A write has taken effect on return.
// PMUv2's counters are reached through PMSELR, which is then put back.
uint64_t read(Reg reg);
void write(Reg reg, uint64_t value);

struct Access {
  unsigned op1;
  Reg reg;
  bool is_read;
};

// The op1 under which `level` finds a PMU register.
unsigned op1_of(Level level, Reg reg);

enum class Result {
  kDone,
  kUndefined,
  kTrapped,    // To an AArch64 kernel, with the syndrome that describes this very access.
  kMalformed,  // An exception with a wrong syndrome, vector, return address or saved state.
};

struct Outcome {
  Result result;
  uint64_t value;  // The operand afterwards if kDone, or else the syndrome.
};

// Makes an access that may fault.
Outcome probe(Level level, const Access& access, uint64_t value = 0);

// An access that is assembled once and made often, since an emulator is slow to take new code.
// For the same reason, stubs should share no page with other data.
struct Stub {
  uint32_t code[2];
  Level level;
  Access access;
  unsigned operand;
  bool thumb;
};
void assemble(Stub& stub, Level level, const Access& access, unsigned operand, bool thumb);

// Starts with `value` in every register. A change to any but the operand is kMalformed.
Result run(const Stub& stub, uint64_t value);

// How far `counter` advances over kBracketLength instructions, of which `access` is one.
constexpr uint64_t kBracketLength = 4;
uint64_t count_around(Level level, Reg counter, const Access& access, uint64_t value);

// Retires exactly kUserStepLength instructions at user level.
constexpr uint64_t kUserStepLength = 5;
void user_step();

// Unmasks SErrors for a moment, and says whether one was taken.
bool take_serror();

struct Spin {
  uint64_t instructions;
  uint64_t switches;  // Times that something else had the CPU for most of a millisecond.
};

// Spins until it has seen `switches` or has run `limit` instructions, but at least 10,000.
Spin spin(uint64_t switches, uint64_t limit);

// The same at `level`, with PMCR.E set for exactly the instructions that it reports.
Spin counted_spin(Level level, uint64_t switches, uint64_t limit);

uint64_t ticks_per_second();

// The virtual timer. Starting it also unmasks it.
void start_timer(uint64_t deadline);
void stop_timer();
uint32_t timer_control();

// Waits for an interrupt, at most for `ticks`, and says whether it was the timer that ended it.
bool sleep(uint64_t ticks);

void gicv3_enable_cpu_interface();
uint32_t cpu_affinity();

enum class Conduit { kHvc, kSmc };
[[gnu::noipa]] long firmware_call(Conduit conduit, uint32_t function, uintptr_t a, uintptr_t b,
                                  uintptr_t c);
long xen_hypercall(unsigned number, uintptr_t a, uintptr_t b, uintptr_t c);

// Where a second CPU starts, with the function to run as its argument.
extern "C" void secondary_entry();

}  // namespace arch

// Called by the execution state's entry code.
extern "C" {
[[noreturn]] void guest_main(const void* device_tree);
[[noreturn]] void guest_fault(uintptr_t syndrome, uintptr_t image_offset);
void guest_interrupt();
}

}  // namespace guest
