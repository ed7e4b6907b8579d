/* SPDX-License-Identifier: MIT */
/* The public headers are plain C. */
#include <vpmu-control.h>
#include <vpmu/port.h>
#include <vpmu/vpmu.h>

size_t size_of_op(void) { return sizeof(struct xen_vpmu_op); }
