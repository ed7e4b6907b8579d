// SPDX-License-Identifier: MIT
#include "arch.h"

#include "accessors.h"
#include "check.h"
#include "frame.h"

#define READ_SYSREG(name)                         \
  ({                                              \
    uint64_t value;                               \
    asm volatile("mrs %0, " #name : "=r"(value)); \
    value;                                        \
  })
#define WRITE_SYSREG(name, value) asm volatile("msr " #name ", %0; isb" ::"r"(uint64_t{value}))

namespace guest::arch {

struct Rounds {
  uint64_t rounds;
  uint64_t switches;
};
extern "C" Rounds spin_loop(uint64_t switches, uint64_t most_rounds, uint64_t shortest_jump);
extern "C" const char bracketed_spin_loop[];

namespace {

// Lengths of the code in spin.S. The bracket adds ISB, BL and one of its two writes.
constexpr uint64_t kRoundLength = 1 + 20 * 500 + 9;
constexpr uint64_t kLoopOverhead = 6;
constexpr uint64_t kBracketOverhead = 3;

uint64_t shortest_jump() { return ticks_per_second() / 2000; }

unsigned id_field(uint64_t id, unsigned shift) { return id >> shift & 0xf; }

}  // namespace

Features features() {
  const uint64_t processor = READ_SYSREG(id_aa64pfr0_el1);
  return {.pmu_version = id_field(READ_SYSREG(id_aa64dfr0_el1), 8),
          .aarch32_pmu_version = id_field(READ_SYSREG(id_dfr0_el1), 24),
          .el2 = id_field(processor, 8) != 0,
          .el3 = id_field(processor, 12) != 0,
          .aarch32 = id_field(processor, 0) == 2};
}

void report_id_registers() {
  report("id_aa64dfr0", READ_SYSREG(id_aa64dfr0_el1));
  report("id_aa64dfr1", READ_SYSREG(id_aa64dfr1_el1));
  report("id_dfr0", READ_SYSREG(id_dfr0_el1));
  report("id_dfr1", READ_SYSREG(s3_0_c0_c3_5));
}

uint64_t read(Reg reg) { return kAccessors[reg.index()].read(); }

void write(Reg reg, uint64_t value) {
  kAccessors[reg.index()].write(value);
  synchronize();
}

Spin spin(uint64_t switches, uint64_t limit) {
  const Rounds done = spin_loop(switches, limit / kRoundLength, shortest_jump());
  return {done.rounds * kRoundLength + kLoopOverhead, done.switches};
}

Spin counted_spin(Level level, uint64_t switches, uint64_t limit) {
  const uint64_t control = read(kPmcr);
  Frame frame = frame_at(level, bracketed_spin_loop);
  frame.x[0] = switches;
  frame.x[1] = limit / kRoundLength;
  frame.x[2] = shortest_jump();
  frame.x[8] = control | pmcr::kEnable;
  frame.x[9] = control & ~pmcr::kEnable;
  run_frame(&frame);
  expect(completed(frame), true);
  return {frame.x[0] * kRoundLength + kLoopOverhead + kBracketOverhead, frame.x[1]};
}

uint64_t ticks_per_second() { return READ_SYSREG(cntfrq_el0); }

void start_timer(uint64_t deadline) {
  WRITE_SYSREG(cntv_cval_el0, deadline);
  WRITE_SYSREG(cntv_ctl_el0, 1);
}

void stop_timer() { WRITE_SYSREG(cntv_ctl_el0, 0); }
uint32_t timer_control() { return READ_SYSREG(cntv_ctl_el0); }

bool sleep(uint64_t ticks) {
  const uint64_t deadline = now() + ticks;
  start_timer(deadline);
  asm volatile("dsb sy; wfi" ::: "memory");
  stop_timer();
  return now() >= deadline;
}

void gicv3_enable_cpu_interface() {
  WRITE_SYSREG(icc_sre_el1, 1);
  WRITE_SYSREG(icc_pmr_el1, 0xff);
  WRITE_SYSREG(icc_igrpen1_el1, 1);
}

uint32_t cpu_affinity() { return READ_SYSREG(mpidr_el1) & 0xffffff; }

long firmware_call(Conduit conduit, uint32_t function, uintptr_t a, uintptr_t b, uintptr_t c) {
  register long x0 asm("x0") = function;
  register uintptr_t x1 asm("x1") = a;
  register uintptr_t x2 asm("x2") = b;
  register uintptr_t x3 asm("x3") = c;
  if (conduit == Conduit::kHvc) {
    asm volatile("hvc #0" : "+r"(x0), "+r"(x1), "+r"(x2), "+r"(x3)::"memory");
    return x0;
  }
  asm volatile("smc #0" : "+r"(x0), "+r"(x1), "+r"(x2), "+r"(x3)::"memory");
  return x0;
}

long xen_hypercall(unsigned number, uintptr_t a, uintptr_t b, uintptr_t c) {
  register uintptr_t x16 asm("x16") = number;
  register uintptr_t x0 asm("x0") = a;
  register uintptr_t x1 asm("x1") = b;
  register uintptr_t x2 asm("x2") = c;
  asm volatile("hvc #0xea1" : "+r"(x16), "+r"(x0), "+r"(x1), "+r"(x2)::"x3", "x4", "memory");
  return static_cast<long>(x0);
}

}  // namespace guest::arch
