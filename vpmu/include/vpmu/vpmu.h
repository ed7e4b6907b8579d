/* SPDX-License-Identifier: MIT */
/*
 * vpmu: virtual performance counters for a hypervisor to embed.
 *
 * The library owns no memory, lock, thread or clock.  The port allocates storage of
 * the size that it is told, aligned for uint64_t, and supplies the hardware accessors:
 * inline, as arm.h and portable.h describe, or as the plain functions of port.h.
 * A program has the library for one architecture of guest.
 *
 * Calls on one object must not overlap, so make them with interrupts masked.
 * While a vCPU is loaded, only the CPU that holds it may pass it to the library.
 *
 * This file brings in the whole API.  Each part can also be included alone.
 */
#ifndef VPMU_VPMU_H
#define VPMU_VPMU_H

#include "arm-fast.h"
#include "arm-guest.h"
#include "arm.h"
#include "counting.h"
#include "measuring.h"
#include "portable.h"
#include "ppc.h"
#include "sparc.h"

#endif /* VPMU_VPMU_H */
