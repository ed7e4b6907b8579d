/* SPDX-License-Identifier: MIT */
/*
 * SPARC guests, which count on the portable bank.
 * Counter 0 is the lower half of PIC, and counter 1 the upper.
 */
#ifndef VPMU_SPARC_H
#define VPMU_SPARC_H

#include "portable.h"

#ifdef __cplusplus
extern "C" {
#endif

#define VPMU_SPARC_COUNTERS 2 /* A policy's `counters` must be this. */

struct vpmu_sparc_model {
  const char* name;
  uint16_t api_group; /* The sun4v group of its services, or 0 if it has none. */
};

/* The PMU of the CPU with this VER or HVER register, or null if there is no model of it. */
const struct vpmu_sparc_model* vpmu_sparc_find_model(uint64_t version);

/* `vcpu` has vpmu_vcpu_size(policy->counters) bytes.  `policy` must outlive its use. */
VPMU_MUST_CHECK enum vpmu_status vpmu_sparc_vcpu_init(struct vpmu_vcpu* vcpu,
                                                      const struct vpmu_bank* bank,
                                                      uint64_t version,
                                                      const struct vpmu_policy* policy);

#define VPMU_SPARC_PCR 16 /* The numbers of the ancillary state registers. */
#define VPMU_SPARC_PIC 17

/* An access or a call that was carried out returns its work.  Any other changes nothing. */
#define VPMU_SPARC_NOT_PMU 0x10U           /* It is for the port to handle. */
#define VPMU_SPARC_PRIVILEGED_OPCODE 0x20U /* Give the guest's kernel the trap of this name, */
#define VPMU_SPARC_PRIVILEGED_ACTION 0x40U /* or of this one. */
#define VPMU_SPARC_NOT_DONE 0x70U

/* A trapped RDasr and WRasr.  `user` says that PSTATE.PRIV is clear. */
VPMU_MUST_CHECK unsigned vpmu_sparc_read(struct vpmu_vcpu* vcpu, unsigned number, bool user,
                                         uint64_t* value);
VPMU_MUST_CHECK unsigned vpmu_sparc_write(struct vpmu_vcpu* vcpu, unsigned number, bool user,
                                          uint64_t value);

/*
 * When the line is high, the port sets bit 15 of the guest's SOFTINT and calls this,
 * which lowers it.  SOFTINT holds the interrupt from then on.
 */
VPMU_MUST_CHECK unsigned vpmu_sparc_interrupt_posted(struct vpmu_vcpu* vcpu);

/* ---- sun4v services ------------------------------------------------------ */

#define VPMU_SUN4V_FAST_TRAP 0x80
#define VPMU_SUN4V_CORE_TRAP 0xff

/* What all vCPUs of a guest share.  Calls that pass the same one must not overlap. */
struct vpmu_sun4v_guest {
  uint8_t major;     /* Of the registered API group.  The port migrates it, and resets it to 0. */
  bool has_counters; /* The port's to set.  Without them, getperf and setperf are refused. */
};

/*
 * A software trap from privileged mode.  `outs` is %o0 to %o5, in and out.  It serves
 * api_set_version and api_get_version for the groups 0x200 and 0x202, and the getperf
 * and setperf of both.  After any result but VPMU_SPARC_NOT_PMU, the port ends the
 * trap as DONE would.
 */
VPMU_MUST_CHECK unsigned vpmu_sun4v_call(struct vpmu_vcpu* vcpu, struct vpmu_sun4v_guest* guest,
                                         unsigned trap, uint64_t outs[6]);

/* ---- Call chains --------------------------------------------------------- */

struct vpmu_sparc_window {
  uint64_t i6;
  uint64_t i7;
};

/* The registers that a call chain starts from. */
struct vpmu_sparc_frame {
  uint64_t pc;
  uint64_t npc;
  uint64_t o6;
  uint64_t o7;
  /* The current window, and then those that CANRESTORE counts.  The rest are on the stack. */
  const struct vpmu_sparc_window* windows;
  unsigned nr_windows;
  bool wide; /* PSTATE.AM is clear. */
};

/*
 * Follows the register windows, and returns how many return addresses it has stored, at
 * most `room`.  `read` is asked for 32-bit words, of code too.  Any content is safe.
 */
unsigned vpmu_sparc_walk_stack(const struct vpmu_sparc_frame* start, vpmu_stack_reader* read,
                               void* context, uint64_t* addresses, unsigned room);

#define VPMU_SPARC_TLB_ENTRIES 64
#define VPMU_SPARC_NOT_MAPPED (~(uint64_t)0)

/* A guest's MMU, in sun4u's formats.  A TLB's entry is two words: the tag, and the TTE. */
struct vpmu_sparc_mmu {
  const uint64_t* dtlb;
  const uint64_t* itlb;
  uint32_t context;
  uint64_t tsb; /* The data MMU's register for the translation storage buffer (TSB). */
  /* Returns a page of 8 KiB, or null if it is not RAM.  Without this, the TSB is not searched. */
  const uint8_t* (*ram)(void* guest, uint64_t physical);
  void* guest;
};

/* For a stack's reader: the physical address of `page`.  Any content is safe. */
uint64_t vpmu_sparc_translate(const struct vpmu_sparc_mmu* mmu, uint64_t page);

#ifdef __cplusplus
}
#endif

#endif /* VPMU_SPARC_H */
