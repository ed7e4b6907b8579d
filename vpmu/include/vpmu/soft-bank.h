/* SPDX-License-Identifier: MIT */
/*
 * A portable bank in memory, for an emulator that counts instructions and runs every vCPU
 * on one thread.  A cycle is a nanosecond of its clock.
 *
 * The bank has no interrupt: the port stops the guest at the end of its headroom, and looks at
 * `overflowed` and `timer`.  soft-bank-accessors.h gives the bank to the library.
 */
#ifndef VPMU_SOFT_BANK_H
#define VPMU_SOFT_BANK_H

#include "portable.h"

#ifdef __cplusplus
extern "C" {
#endif

#define VPMU_SOFT_BANK_SLOTS 32

/* A state in which no slot counts. */
#define VPMU_STATE_NOWHERE 3U

/* The port sets the first three fields. */
struct vpmu_soft_bank {
  uint64_t (*now)(void); /* vpmu_port_now(), in nanoseconds. */
  /* The loaded guest's time base is `offset` plus the clock at `hz`, which is not 0. */
  void (*time_base)(uint32_t* hz, uint64_t* offset);
  unsigned state; /* VPMU_STATE_* of the loaded guest. */
  uint32_t running;
  uint32_t overflowed;
  uint64_t timer;
  uint32_t config[VPMU_SOFT_BANK_SLOTS];
  uint32_t value[VPMU_SOFT_BANK_SLOTS];
};

/* Counts `instructions` that have just run in bank->state, and took `ns_each`. */
void vpmu_soft_bank_advance(struct vpmu_soft_bank* bank, uint64_t instructions, uint64_t ns_each);

/* Instructions until an overflow, the timer or `deadline` (0 for none): 1 to 2^63 - 1. */
int64_t vpmu_soft_bank_headroom(const struct vpmu_soft_bank* bank, uint64_t deadline,
                                uint64_t ns_each);

#ifdef __cplusplus
}
#endif

#endif /* VPMU_SOFT_BANK_H */
