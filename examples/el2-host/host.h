/* SPDX-License-Identifier: MIT */
#pragma once

#include <vpmu/vpmu.h>

#include "vpmu-port.h"

#define BITS(value, high, low) ((value) >> (low) & ((2ULL << ((high) - (low))) - 1))

/* Interrupts of QEMU's virt board.  Guests see the same numbers. */
enum { IRQ_PMU = 23, IRQ_HOST_TIMER = 26, IRQ_GUEST_TIMER = 27, IRQ_NONE = 1023 };

/* Only what the conformance guest uses.  A real host switches many more. */
// clang-format off
#define GUEST_REGISTERS(X)                                                                    \
  X(elr_el2) X(spsr_el2) X(vttbr_el2) X(sctlr_el1) X(vbar_el1) X(sp_el0) X(sp_el1) X(elr_el1) \
  X(spsr_el1) X(esr_el1) X(tpidr_el1) X(cntkctl_el1) X(cntv_cval_el0) X(cntv_ctl_el0)
// clang-format on
#define DECLARE(name) uint64_t name;

struct vcpu {
  const char* name;
  struct vpmu_policy policy; /* The library keeps a pointer to it. */
  struct vpmu_vcpu* pmu;
  uint64_t pmu_deadline;
  uint64_t x[32]; /* The last stands for the zero register. */
  GUEST_REGISTERS(DECLARE)
  bool waiting, off;
  uint32_t lines, pended, enabled, active; /* Its interrupt controller: a bit for each. */
  char text[200];                          /* Its console's unfinished line. */
  unsigned text_length;
};

/* entry.S: runs the guest until its next exception. */
enum exit_kind { EXIT_TRAP, EXIT_IRQ } enter_guest(uint64_t x[32]);

/* main.c */
void skip_instruction(void);
void inject_exception(uint32_t syndrome);
#define SYNDROME_UNDEFINED (1U << 25)

/* pmu.c: the port. */
void pmu_start(void);
void pmu_create(struct vcpu* vcpu);
void pmu_switch_in(struct vcpu* vcpu);
void pmu_switch_out(struct vcpu* vcpu);
void pmu_trap(struct vcpu* vcpu, uint32_t syndrome, bool aarch32);
void pmu_interrupt(struct vcpu* vcpu);
void pmu_end_of_interrupt(struct vcpu* vcpu);
void pmu_tick(struct vcpu* vcpu);

/* board.c: the machine's devices, and the guests' copies of them. */
void print(const char* text);
void print_number(uint64_t number);
_Noreturn void stop(const char* who, const char* why);
void gic_start(void);
void gic_mask(unsigned irq);
unsigned gic_acknowledge(void);
void gic_end(unsigned irq);
void vgic_set_line(struct vcpu* vcpu, unsigned irq, bool high);
unsigned vgic_next(const struct vcpu* vcpu);
uint32_t device_read(struct vcpu* vcpu, uint64_t address);
void device_write(struct vcpu* vcpu, uint64_t address, uint32_t value);
