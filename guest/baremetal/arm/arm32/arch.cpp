// SPDX-License-Identifier: MIT
#include "arch.h"

#include <algorithm>

#include "accessors.h"
#include "check.h"
#include "frame.h"
#include "pmu.h"

namespace guest::arch {

// Rounds in the low half, and switches in the high.
extern "C" uint64_t spin_loop(uint32_t switches, uint32_t most_rounds, uint32_t shortest_jump);
extern "C" const char bracketed_spin_loop[];

namespace {

// Lengths of the code in spin.S. The bracket adds ISB, BL and one of its two writes.
constexpr uint64_t kRoundLength = 1 + 20 * 500 + 9;
constexpr uint64_t kLoopOverhead = 8;
constexpr uint64_t kBracketOverhead = 3;

constexpr Reg kMpidr{0, 0, 5};
constexpr Reg kIdPfr1{0, 1, 1};
constexpr Reg kIdDfr0{0, 1, 2};
constexpr Reg kIdDfr1{0, 3, 5};
constexpr Reg kIccPmr{4, 6, 0};
constexpr Reg kIccSre{12, 12, 5};
constexpr Reg kIccIgrpen1{12, 12, 7};
constexpr Reg kCntfrq{14, 0, 0};
constexpr Reg kCntvCtl{14, 3, 1};

uint32_t shortest_jump() { return read<kCntfrq>() / 2000; }
uint32_t saturated(uint64_t number) { return std::min<uint64_t>(number, UINT32_MAX); }
unsigned id_field(uint32_t id, unsigned shift) { return id >> shift & 0xf; }

template <Reg R>
void write_now(uint32_t value) {
  write<R>(value);
  synchronize();
}

template <typename Action>
void with_accessor(Reg reg, Action action) {
  if (!reg.is_numbered() || pmu::has(version::kV3)) {
    return action(kAccessors[reg.index()]);
  }
  const uint32_t selected = read<kPmselr>();
  write_now<kPmselr>(reg.number());
  action(kAccessors[(reg == pmevcntr(reg.number()) ? kPmxevcntr : kPmxevtyper).index()]);
  write_now<kPmselr>(selected);
}

}  // namespace

Features features() {
  const unsigned perfmon = id_field(read<kIdDfr0>(), 24);
  return {.pmu_version = perfmon == 2   ? version::kV2
                         : perfmon == 3 ? version::kV3
                                        : perfmon,
          .aarch32_pmu_version = perfmon,
          .el2 = id_field(read<kIdPfr1>(), 12) != 0,
          .el3 = id_field(read<kIdPfr1>(), 4) != 0,
          .aarch32 = true};
}

void report_id_registers() {
  report("id_dfr0", read<kIdDfr0>());
  report("id_dfr1", read<kIdDfr1>());
}

uint64_t read(Reg reg) {
  uint32_t value = 0;
  with_accessor(reg, [&value](const Accessor& accessor) { value = accessor.read(); });
  return value;
}

void write(Reg reg, uint64_t value) {
  with_accessor(reg, [value](const Accessor& accessor) { accessor.write(value); });
  synchronize();
}

Spin spin(uint64_t switches, uint64_t limit) {
  // Most checks have a counter running, and a division would be long.
  const uint32_t rounds = limit == 0 ? 0 : saturated(limit / kRoundLength);
  const uint64_t done = spin_loop(saturated(switches), rounds, shortest_jump());
  return {(done & UINT32_MAX) * kRoundLength + kLoopOverhead, done >> 32};
}

Spin counted_spin(Level level, uint64_t switches, uint64_t limit) {
  std::array<uint32_t, 4> stack;
  const uint32_t control = read<kPmcr>();
  Frame frame = frame_at(level, bracketed_spin_loop);
  frame.r[0] = saturated(switches);
  frame.r[1] = saturated(limit / kRoundLength);
  frame.r[2] = shortest_jump();
  frame.r[8] = control | pmcr::kEnable;
  frame.r[9] = control & ~pmcr::kEnable;
  frame.r[10] = reinterpret_cast<uintptr_t>(stack.end());
  run_frame(&frame);
  expect(completed(frame), true);
  return {frame.r[0] * kRoundLength + kLoopOverhead + kBracketOverhead, frame.r[1]};
}

uint64_t ticks_per_second() { return read<kCntfrq>(); }

void start_timer(uint64_t deadline) {
  asm volatile("mcrr p15, 3, %Q0, %R0, c14" ::"r"(deadline));  // CNTV_CVAL
  write_now<kCntvCtl>(1);
}

void stop_timer() { write_now<kCntvCtl>(0); }
uint32_t timer_control() { return read<kCntvCtl>(); }

bool sleep(uint64_t ticks) {
  const uint64_t deadline = now() + ticks;
  start_timer(deadline);
  asm volatile("dsb; wfi" ::: "memory");
  stop_timer();
  return now() >= deadline;
}

void gicv3_enable_cpu_interface() {
  write_now<kIccSre>(1);
  write_now<kIccPmr>(0xff);
  write_now<kIccIgrpen1>(1);
}

uint32_t cpu_affinity() { return read<kMpidr>() & 0xffffff; }

long firmware_call(Conduit conduit, uint32_t function, uintptr_t a, uintptr_t b, uintptr_t c) {
  register uintptr_t r0 asm("r0") = function;
  register uintptr_t r1 asm("r1") = a;
  register uintptr_t r2 asm("r2") = b;
  register uintptr_t r3 asm("r3") = c;
  if (conduit == Conduit::kHvc) {
    asm volatile("hvc #0" : "+r"(r0), "+r"(r1), "+r"(r2), "+r"(r3)::"memory");
    return static_cast<long>(r0);
  }
  asm volatile("smc #0" : "+r"(r0), "+r"(r1), "+r"(r2), "+r"(r3)::"memory");
  return static_cast<long>(r0);
}

long xen_hypercall(unsigned number, uintptr_t a, uintptr_t b, uintptr_t c) {
  register uintptr_t r12 asm("r12") = number;
  register uintptr_t r0 asm("r0") = a;
  register uintptr_t r1 asm("r1") = b;
  register uintptr_t r2 asm("r2") = c;
  asm volatile("hvc #0xea1" : "+r"(r12), "+r"(r0), "+r"(r1), "+r"(r2)::"r3", "r4", "memory");
  return static_cast<long>(r0);
}

}  // namespace guest::arch
