// SPDX-License-Identifier: MIT
// The part of the C API that is the same for every architecture.
#include "vpmu/base.h"

unsigned vpmu_api_version() { return VPMU_API_VERSION; }

const char* vpmu_status_text(vpmu_status status) {
  switch (status) {
    case VPMU_OK:
      return "no error";
    case VPMU_ERROR_NO_PMU:
      return "the CPU has no architectural PMU";
    case VPMU_ERROR_MIXED_CORES:
      return "the CPUs do not all have the same PMU";
    case VPMU_ERROR_TOO_MANY_COUNTERS:
      return "more counters than the host has";
    case VPMU_ERROR_BAD_SHARE:
      return "the physical share is not between 1 and the number of counters";
    case VPMU_ERROR_BAD_FILTER:
      return "the event filter is too long or names an event that cannot be selected";
    case VPMU_ERROR_BAD_RATE:
      return "the interrupt rate is too high";
    case VPMU_ERROR_COUNT_IS_FIXED:
      return "the number of counters is fixed when the guest boots";
    case VPMU_ERROR_NO_SUCH_COUNTER:
      return "the guest has no such counter";
    case VPMU_ERROR_NO_SUCH_EVENT:
      return "the CPU does not count that event";
    case VPMU_ERROR_BAD_MODES:
      return "no mode to count in, or an unknown one";
    case VPMU_ERROR_BAD_PERIOD:
      return "the period or the frequency is beyond its limits";
    case VPMU_ERROR_UNKNOWN_CPU:
      return "there is no model of this CPU's PMU";
    case VPMU_ERROR_SNAPSHOT_DAMAGED:
      return "the snapshot is damaged or cut short";
    case VPMU_ERROR_SNAPSHOT_NEWER:
      return "the snapshot is from a later version of vpmu";
    case VPMU_ERROR_SNAPSHOT_OTHER_PMU:
      return "the snapshot is of a different PMU";
    case VPMU_ERROR_NO_DIRECT_MODE:
      return "direct mode needs fine-grained traps and PMUv3p5 to PMUv3p8";
    case VPMU_ERROR_DIRECT_SHARE:
      return "direct mode needs at least one event counter, and no rotation";
    case VPMU_ERROR_NIL_UUID:
      return "the nil UUID names no one guest";
    case VPMU_ERROR_NO_ASSIGNMENT:
      return "there is no such assignment";
    case VPMU_ERROR_TABLE_FULL:
      return "the table of assignments is full";
    case VPMU_ERROR_NO_MEMORY:
      return "out of memory";
    case VPMU_ERROR_BUSY:
      return "it is in use";
    case VPMU_ERROR_NOT_OWNER:
      return "that token does not own the sampler";
    case VPMU_ERROR_BAD_OWNER:
      return "owner must not be 0";
    case VPMU_ERROR_BAD_COUNT:
      return "after must be from 1 to 2^63 - 1";
    case VPMU_ERROR_BAD_DURATION:
      return "keep-seconds must be from 1 to 3600";
    case VPMU_ERROR_BAD_PART:
      return "the part of the PMU is empty, or PMCR does not suit it";
    case VPMU_ERROR_DIRECT_PART:
      return "direct mode needs the whole PMU";
  }
  return "unknown error";
}
