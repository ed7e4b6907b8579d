/* SPDX-License-Identifier: MIT */
/* The toy's hypervisor, which gives each vCPU the PMU of a POWER9. */
#ifndef HOST_H
#define HOST_H

#include <vpmu/vpmu.h>

struct vcpu {
  struct vpmu_vcpu* pmu;
  uint64_t pc;
  uint64_t deadline;     /* Of the library's timer for this vCPU; 0 for none. */
  bool line;             /* The overflow interrupt, as the guest's controller sees it. */
  unsigned illegal;      /* How many accesses were answered with an exception. */
  void (*handler)(void); /* The guest's, for the interrupt.  It must lower the line. */
};

void host_start(void);
void host_stop(void);

void host_create(struct vcpu* vcpu);
void host_destroy(struct vcpu* vcpu);

/* The world switch, to nothing if `next` is null.  The calls below are for the vCPU that runs. */
void host_switch_to(struct vcpu* next);
void host_run(unsigned instructions);

/* The guest's kernel executes mfspr or mtspr, which traps. */
uint64_t host_trap_read(unsigned spr);
void host_trap_write(unsigned spr, uint64_t value);

#endif
