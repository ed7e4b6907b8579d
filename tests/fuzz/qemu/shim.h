/* SPDX-License-Identifier: MIT */
/* As much of QEMU as the glue behind the QMP commands uses. services.cpp has the rest. */
#pragma once

#include <assert.h>
#include <errno.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "statics.h"

#ifdef __cplusplus
extern "C" {
#endif

#define MiB (INT64_C(1) << 20)
#define BIT(place) (1UL << (place))
#define likely(x) (x)
#define unlikely(x) (x)
#define qatomic_read(pointer) (*(pointer))
#define RCU_READ_LOCK_GUARD()
#define QEMU_BUILD_BUG_ON(wrong) _Static_assert(!(wrong), #wrong)

typedef uint64_t vaddr;
typedef uint64_t hwaddr;
extern struct QemuUuid { unsigned char data[16]; } qemu_uuid;

/* ---- Errors and QAPI ---- */

typedef struct Error Error;
extern Error* error_abort;
void error_setg(Error** errp, const char* format, ...) G_GNUC_PRINTF(2, 3);
#define error_set(errp, kind, ...) error_setg(errp, __VA_ARGS__)
#define error_report_err g_free

#define QAPI_LIST_PREPEND(list, item)                         \
  do {                                                        \
    __typeof__(list) link = g_new0(__typeof__(*(list)), 1);   \
    link->value = (item), link->next = (list), (list) = link; \
  } while (0)
#define QAPI_LIST_APPEND(tail, item)  \
  do {                                \
    QAPI_LIST_PREPEND(*(tail), item); \
    (tail) = &(*(tail))->next;        \
  } while (0)

/* ---- Migration, whose stream QEMU itself would parse ---- */

typedef int VMStateField;
typedef struct VMStateDescription {
  const char* name;
  int version_id, minimum_version_id;
  int (*pre_save)(void* opaque);
  int (*post_load)(void* opaque, int version_id);
  const VMStateField* fields;
} VMStateDescription;
#define VMSTATE_UINT8(...) 0
#define VMSTATE_UINT32(...) 0
#define VMSTATE_UINT16_ARRAY(...) 0
#define VMSTATE_END_OF_LIST() 0
void vmstate_register(void* device, int instance, const VMStateDescription* section, void* opaque);

/* ---- Time, in which an instruction takes a nanosecond ---- */

#define NANOSECONDS_PER_SECOND 1000000000LL
int64_t icount_get_raw(void);
#define icount_get icount_get_raw
#define icount_to_ns(instructions) (instructions)

typedef void QEMUTimerCB(void* opaque);
typedef struct QEMUTimer {
  QEMUTimerCB* callback;
  void* opaque;
  int64_t expires; /* -1 if it is stopped. */
} QEMUTimer;
/* Real time is the only clock whose timers fire. */
enum QEMUClockType { QEMU_CLOCK_REALTIME, QEMU_CLOCK_VIRTUAL };
void qemu_clock_enable(enum QEMUClockType clock, bool enabled);
int64_t qemu_clock_get_ns(enum QEMUClockType clock);
QEMUTimer* timer_new_ns(enum QEMUClockType clock, QEMUTimerCB* callback, void* opaque);
#define timer_mod(timer, time) ((timer)->expires = (time))
#define timer_del(timer) timer_mod(timer, -1)
#define timer_expire_time_ns(timer) ((timer)->expires)

/* ---- vCPUs ---- */

typedef struct CPUState CPUState;
struct CPUClass {
  vaddr (*get_pc)(CPUState* cs);
};
struct CPUState {
  const struct CPUClass* cc;
  int cpu_index;
  bool stop, stopped, halted;
  int64_t icount_budget, icount_extra;
  struct {
    struct {
      struct {
        uint16_t low;
      } u16;
    } icount_decr;
    bool can_do_io;
  } neg;
};

extern CPUState* current_cpu;
CPUState* qemu_get_cpu(int index);
#define CPU_FOREACH(cs) for ((cs) = qemu_get_cpu(0); (cs); (cs) = qemu_get_cpu((cs)->cpu_index + 1))
#define cpu_exit(cs)
#define cpu_work_list_empty(cs) true
typedef int run_on_cpu_data;
#define async_run_on_cpu(cs, function, data) function(cs, 0)
#define runstate_is_running() true
#define cpu_pause(cs) ((cs)->stop = true)
#define run_on_cpu(cs, function, data) wait_for_vcpus()
void wait_for_vcpus(void);
void resume_all_vcpus(void);
#define runstate_check(state) false
#define vm_stop(state)
#define qmp_cont(errp)
#define aio_bh_schedule_oneshot(context, function, opaque) bottom_half = (function)
extern void (*bottom_half)(void*);

#define EXCP_INTERRUPT 0x10000
#define EXCP_HLT 0x10001
void icount_prepare_for_run(CPUState* cs, int64_t budget);
int tcg_cpu_exec(CPUState* cs);
#define icount_process_data(cs)

/* Made from the schema, and the port's own header, which QEMU's tree has under another name. */
#include <include/vpmu.h>
#include <qapi.h>

#ifdef __cplusplus
}
#endif
