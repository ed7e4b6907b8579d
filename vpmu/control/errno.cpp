// SPDX-License-Identifier: MIT
// The numbers are those that Linux and Xen share. A freestanding library has no <errno.h>.
#include "vpmu/control.h"

int vpmu_errno(vpmu_status status) {
  switch (status) {
    case VPMU_OK:
      return 0;
    case VPMU_ERROR_NO_SUCH_EVENT:
    case VPMU_ERROR_NO_ASSIGNMENT:
      return -2;  // ENOENT
    case VPMU_ERROR_NOT_OWNER:
      return -6;  // ENXIO
    case VPMU_ERROR_NO_MEMORY:
      return -12;  // ENOMEM
    case VPMU_ERROR_BUSY:
      return -16;  // EBUSY
    case VPMU_ERROR_TABLE_FULL:
      return -28;  // ENOSPC
    case VPMU_ERROR_NO_SUCH_COUNTER:
    case VPMU_ERROR_BAD_PERIOD:
      return -34;  // ERANGE
    case VPMU_ERROR_NO_DIRECT_MODE:
      return -95;  // EOPNOTSUPP
    default:
      return -22;  // EINVAL
  }
}
