/* SPDX-License-Identifier: MIT */
#include "host.h"

#include <stdio.h>
#include <stdlib.h>

#include "machine.h"

#define POWER9_PVR 0x004e1202

/* The library keeps pointers to these two. */
static const struct vpmu_bank bank = {.clock_hz = MACHINE_HZ, .slots = MACHINE_SLOTS};
static const struct vpmu_policy policy = {.counters = 6, .physical = 6, .filter = VPMU_FILTER_DENY};

static struct vpmu_cpu* cpu;
static struct vcpu* current;

static _Noreturn void fail(const char* cause) {
  fprintf(stderr, "toy-host: %s\n", cause);
  exit(EXIT_FAILURE);
}

static void* allocate(size_t size) {
  void* memory = malloc(size);

  if (!memory) {
    fail("out of memory");
  }
  return memory;
}

/* The library never calls back: each call returns what is left to do. */
static void do_work(struct vcpu* vcpu, unsigned work) {
  if (work & VPMU_WORK_LINE) {
    vcpu->line = vpmu_vcpu_line(vcpu->pmu);
  }
  if (work & VPMU_WORK_TIMER) {
    vcpu->deadline = vpmu_vcpu_deadline(vcpu->pmu);
  }
}

void host_start(void) {
  if (vpmu_api_version() < VPMU_API_VERSION) {
    fail("the library is older than its header");
  }
  cpu = allocate(vpmu_cpu_size());
  vpmu_bank_cpu_start(cpu, &bank);
}

void host_stop(void) {
  vpmu_cpu_stop(cpu);
  free(cpu);
}

void host_create(struct vcpu* vcpu) {
  vcpu->pmu = allocate(vpmu_vcpu_size(policy.counters));

  const enum vpmu_status status = vpmu_ppc_vcpu_init(vcpu->pmu, &bank, POWER9_PVR, &policy);
  if (status != VPMU_OK) {
    fail(vpmu_status_text(status));
  }
}

void host_destroy(struct vcpu* vcpu) {
  if (vcpu == current) {
    host_switch_to(NULL);
  }
  free(vcpu->pmu);
}

void host_switch_to(struct vcpu* next) {
  if (current) {
    do_work(current, vpmu_vcpu_unload(current->pmu, /*idle=*/false));
    current->pc = machine.pc;
  }
  current = next;
  if (current) {
    machine.pc = current->pc;
    do_work(current, vpmu_vcpu_load(current->pmu, cpu));
  }
}

/* machine.timer is for the sampler and the alarm, which this host does not use. */
static void take_interrupts(void) {
  if (machine.overflowed) {
    do_work(current, vpmu_cpu_interrupt(cpu, current->pmu));
  }
  if (current->deadline && current->deadline <= machine.now) {
    current->deadline = 0;
    do_work(current, vpmu_vcpu_timer(current->pmu));
  }
  if (current->line) {
    do_work(current, vpmu_ppc_interrupt_taken(current->pmu));
    current->handler();
  }
}

void host_run(unsigned instructions) {
  while (instructions--) {
    machine_step();
    take_interrupts();
  }
}

/* A real host would handle its other registers here, and inject the exception that is named. */
static void finish_trap(unsigned result) {
  if (result & VPMU_PPC_NOT_DONE) {
    current->illegal++;
  } else {
    do_work(current, result);
  }
}

uint64_t host_trap_read(unsigned spr) {
  uint64_t value = 0;

  finish_trap(vpmu_ppc_read(current->pmu, spr, /*user=*/false, &value));
  return value;
}

void host_trap_write(unsigned spr, uint64_t value) {
  finish_trap(vpmu_ppc_write(current->pmu, spr, /*user=*/false, value));
}
