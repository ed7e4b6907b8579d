/* SPDX-License-Identifier: MIT */
/*
 * PowerPC guests, which count on the portable bank.
 * Counter 0 is PMC1, or PMC0 on e500.
 */
#ifndef VPMU_PPC_H
#define VPMU_PPC_H

#include "portable.h"

#ifdef __cplusplus
extern "C" {
#endif

struct vpmu_ppc_model {
  const char* name;
  uint8_t counters; /* A policy's `counters` must be this. */
  bool pmrs;        /* Its registers are PMRs and not SPRs, and it interrupts at IVOR35. */
};

/* The PMU of the CPU with this PVR, or null if there is no model of it. */
const struct vpmu_ppc_model* vpmu_ppc_find_model(uint32_t pvr);

/* `vcpu` has vpmu_vcpu_size(policy->counters) bytes.  `policy` must outlive its use. */
VPMU_MUST_CHECK enum vpmu_status vpmu_ppc_vcpu_init(struct vpmu_vcpu* vcpu,
                                                    const struct vpmu_bank* bank, uint32_t pvr,
                                                    const struct vpmu_policy* policy);

/* Whether the port must trap the SPR, or the PMR, of this number. */
bool vpmu_ppc_has_register(const struct vpmu_ppc_model* model, unsigned number);

/* An access that was carried out returns its work.  Any other changes nothing. */
#define VPMU_PPC_NOT_PMU 0x10U     /* The register is for the port to handle. */
#define VPMU_PPC_ILLEGAL 0x20U     /* Give the guest a program interrupt: illegal instruction, */
#define VPMU_PPC_PRIVILEGED 0x40U  /* or privileged instruction. */
#define VPMU_PPC_UNAVAILABLE 0x80U /* Give it a facility-unavailable interrupt. */
#define VPMU_PPC_NOT_DONE 0xf0U

/* A trapped mfspr or mfpmr, and mtspr or mtpmr.  `user` is MSR[PR]. */
VPMU_MUST_CHECK unsigned vpmu_ppc_read(struct vpmu_vcpu* vcpu, unsigned number, bool user,
                                       uint64_t* value);
VPMU_MUST_CHECK unsigned vpmu_ppc_write(struct vpmu_vcpu* vcpu, unsigned number, bool user,
                                        uint64_t value);

/* The guest has taken the interrupt.  On some models, that is what ends it. */
VPMU_MUST_CHECK unsigned vpmu_ppc_interrupt_taken(struct vpmu_vcpu* vcpu);

/* The registers that a call chain starts from. */
struct vpmu_ppc_frame {
  uint64_t pc;
  uint64_t sp;
  uint64_t lr;
  bool wide; /* 64-bit code. */
  bool little_endian;
};

/*
 * Follows the back chain, and returns how many return addresses it has stored, at
 * most `room`.  `read` is asked for 32-bit words, of code too.  Any content is safe.
 */
unsigned vpmu_ppc_walk_stack(const struct vpmu_ppc_frame* start, vpmu_stack_reader* read,
                             void* context, uint64_t* addresses, unsigned room);

/*
 * The same for a guest that may be anywhere, from its registers as they are.  It cuts them to
 * the width of the code, and keeps a program's frames out of the kernel's chain.
 */
unsigned vpmu_ppc_walk_guest(const struct vpmu_ppc_frame* registers, uint64_t msr, uint64_t srr1,
                             vpmu_stack_reader* read, void* context, uint64_t* addresses,
                             unsigned room);

#ifdef __cplusplus
}
#endif

#endif /* VPMU_PPC_H */
