/* SPDX-License-Identifier: MIT */
/* What every other header of the library needs: types, the version and the statuses. */
#ifndef VPMU_BASE_H
#define VPMU_BASE_H

/* For hosts that have their own fixed-width types and no standard headers. */
#ifndef VPMU_HOST_DEFINES_TYPES
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#endif

#ifdef __cplusplus
extern "C" {
#endif

#define VPMU_MUST_CHECK __attribute__((__warn_unused_result__))

/* Rises when something is added.  What is here keeps its meaning and layout. */
#define VPMU_API_VERSION 6
unsigned vpmu_api_version(void);

enum vpmu_status {
  VPMU_OK = 0,
  VPMU_ERROR_NO_PMU,
  VPMU_ERROR_MIXED_CORES,
  VPMU_ERROR_TOO_MANY_COUNTERS,
  VPMU_ERROR_BAD_SHARE,
  VPMU_ERROR_BAD_FILTER,
  VPMU_ERROR_BAD_RATE,
  VPMU_ERROR_COUNT_IS_FIXED,
  VPMU_ERROR_NO_SUCH_COUNTER,
  VPMU_ERROR_NO_SUCH_EVENT,
  VPMU_ERROR_BAD_MODES,
  VPMU_ERROR_BAD_PERIOD,
  VPMU_ERROR_UNKNOWN_CPU,
  VPMU_ERROR_SNAPSHOT_DAMAGED,
  VPMU_ERROR_SNAPSHOT_NEWER,
  VPMU_ERROR_SNAPSHOT_OTHER_PMU,
  VPMU_ERROR_NO_DIRECT_MODE,
  VPMU_ERROR_DIRECT_SHARE,
  VPMU_ERROR_NIL_UUID,
  VPMU_ERROR_NO_ASSIGNMENT,
  VPMU_ERROR_TABLE_FULL,
  VPMU_ERROR_NO_MEMORY,
  VPMU_ERROR_BUSY,
  VPMU_ERROR_NOT_OWNER,
  VPMU_ERROR_BAD_OWNER,
  VPMU_ERROR_BAD_COUNT,
  VPMU_ERROR_BAD_DURATION,
  VPMU_ERROR_BAD_PART,
  VPMU_ERROR_DIRECT_PART,
};

/* The cause, as a phrase for a log line. */
const char* vpmu_status_text(enum vpmu_status status);

#ifdef __cplusplus
}
#endif

#endif /* VPMU_BASE_H */
