/* SPDX-License-Identifier: MIT */
/* Counters for guests, on any architecture: policies, physical CPUs and virtual CPUs. */
#ifndef VPMU_COUNTING_H
#define VPMU_COUNTING_H

#include "base.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Policy: what a guest may do ---------------------------------------- */

#define VPMU_MAX_COUNTERS 32
#define VPMU_MAX_FILTER_EVENTS 64
#define VPMU_DEFAULT_IRQ_RATE 100000
#define VPMU_MAX_IRQ_RATE 1000000

#define VPMU_FILTER_DENY 0  /* All events count but those listed. */
#define VPMU_FILTER_ALLOW 1 /* Only the listed events count. */

struct vpmu_policy {
  uint8_t counters; /* Event counters that the guest sees. */
  uint8_t physical; /* How many it may hold at once; more than that rotate. */
  uint8_t filter;
  uint8_t nr_events;
  uint32_t max_irq_rate; /* Per second that the vCPU runs; 0 for the default. */
  uint16_t events[VPMU_MAX_FILTER_EVENTS];
};

/* One bit for each event number: N is bit N % 32 of word N / 32. */
#define VPMU_EVENT_WORDS 2048
struct vpmu_events {
  uint32_t words[VPMU_EVENT_WORDS];
};

/* Event sets.  BASIC is a part of CORE. */
#define VPMU_EVENTS_CORE 0  /* What is known to concern the guest's own core alone. */
#define VPMU_EVENTS_BASIC 1 /* Cycles, instructions, branches and the like. */
#define VPMU_EVENTS_ALL 2   /* Also what counts a shared cache or bus, neighbours included. */

/* A filter with a list of any length.  All zeroes is the one for a tenant. */
struct vpmu_filter {
  uint32_t kind; /* VPMU_FILTER_* */
  uint32_t set;  /* What a deny list is taken from.  An allow list does not use it. */
  struct vpmu_events listed;
};

/* ---- Physical CPUs ------------------------------------------------------- */

struct vpmu_cpu;

size_t vpmu_cpu_size(void);

/* Turns this CPU's PMU off before the CPU goes offline.  It holds no vCPU. */
void vpmu_cpu_stop(struct vpmu_cpu* cpu);

/* ---- Virtual CPUs -------------------------------------------------------- */

struct vpmu_vcpu;

/* What a call leaves for the port to do, as a set of bits. */
#define VPMU_WORK_LINE 1U  /* Pass vpmu_vcpu_line() to the guest's interrupt controller. */
#define VPMU_WORK_TIMER 2U /* Set a timer for vpmu_vcpu_deadline(). */

size_t vpmu_vcpu_size(unsigned counters);

/* The level of the overflow interrupt.  It changes only in calls that return work. */
bool vpmu_vcpu_line(const struct vpmu_vcpu* vcpu);

/*
 * The guest has ended the interrupt with the line still high.  Taking it again
 * counts against the rate, so the line may now be low until that allows it.
 */
VPMU_MUST_CHECK unsigned vpmu_vcpu_resample(struct vpmu_vcpu* vcpu);

/*
 * When, on the port's clock, the vCPU next needs vpmu_vcpu_timer(); 0 for never.
 * A vCPU that is not loaded needs waking instead.  An early call is harmless.
 */
uint64_t vpmu_vcpu_deadline(const struct vpmu_vcpu* vcpu);
VPMU_MUST_CHECK unsigned vpmu_vcpu_timer(struct vpmu_vcpu* vcpu);

/*
 * The world switch.  Unloading saves everything, so the next load may be on any
 * CPU.  `idle` says that the guest waits for an interrupt and was not preempted.
 */
VPMU_MUST_CHECK unsigned vpmu_vcpu_load(struct vpmu_vcpu* vcpu, struct vpmu_cpu* cpu);
VPMU_MUST_CHECK unsigned vpmu_vcpu_unload(struct vpmu_vcpu* vcpu, bool idle);

/*
 * Serves the physical overflow interrupt.  `vcpu` is the one loaded here, if any.
 * Returns its work, and any of these bits.
 */
/* No counter has caused a run of interrupts.  Mask the interrupt, or it may never end. */
#define VPMU_INTERRUPT_STUCK 0x100U
#define VPMU_INTERRUPT_SAMPLE 0x200U /* Call vpmu_sampler_record(). */
#define VPMU_INTERRUPT_ALARM 0x400U  /* Call vpmu_alarm_stop(). */
VPMU_MUST_CHECK unsigned vpmu_cpu_interrupt(struct vpmu_cpu* cpu, struct vpmu_vcpu* vcpu);

/* The calls from here to the end of the file take a vCPU that is not loaded. */

/* Zeroes the guest's registers.  The policy and statistics stay. */
void vpmu_vcpu_reset(struct vpmu_vcpu* vcpu);

/* `policy` must outlive its use, and show as many counters as the one before. */
VPMU_MUST_CHECK enum vpmu_status vpmu_vcpu_set_policy(struct vpmu_vcpu* vcpu,
                                                      const struct vpmu_policy* policy);

#define VPMU_CONTROL_STOP 1U /* Nothing counts until START, whatever the guest does. */
#define VPMU_CONTROL_CLEAR 2U
#define VPMU_CONTROL_WRITE 4U /* Sets the counters in *mask from values. */
#define VPMU_CONTROL_READ 8U  /* Fills values, and sets *mask to the guest's counters. */
#define VPMU_CONTROL_START 16U

/* Carries out `actions` in the order above, or none of them. */
VPMU_MUST_CHECK enum vpmu_status vpmu_vcpu_control(struct vpmu_vcpu* vcpu, unsigned actions,
                                                   uint32_t* mask,
                                                   uint64_t values[VPMU_MAX_COUNTERS]);

/*
 * A snapshot holds the guest's registers and counts, but not the policy or the
 * statistics.  Its bytes are the same on any host, and later releases restore it.
 */
#define VPMU_SNAPSHOT_VERSION 1
#define VPMU_MAX_SNAPSHOT_SIZE 1024

/* Returns the snapshot's size. */
size_t vpmu_vcpu_save(struct vpmu_vcpu* vcpu, uint8_t snapshot[VPMU_MAX_SNAPSHOT_SIZE]);

/* Any bytes are safe, and a refusal changes nothing.  The line follows at the next load. */
VPMU_MUST_CHECK enum vpmu_status vpmu_vcpu_restore(struct vpmu_vcpu* vcpu, const uint8_t* snapshot,
                                                   size_t size);

struct vpmu_vcpu_stats {
  uint64_t traps;
  uint64_t interrupts;
  uint64_t delayed_interrupts;
  uint32_t peak_physical; /* Most event counters held at once under this policy. */
  bool stopped;
};

struct vpmu_counter_stats {
  /* Under this policy, if it allows rotation: time with a hardware event to count. */
  uint64_t active_ticks;
  uint64_t measured_ticks; /* The part of that spent on a physical counter. */
  uint32_t event;
  bool enabled;
  bool denied;
};

/* This one takes a loaded vCPU too. */
void vpmu_vcpu_get_stats(const struct vpmu_vcpu* vcpu, struct vpmu_vcpu_stats* stats);

VPMU_MUST_CHECK enum vpmu_status vpmu_vcpu_get_counter_stats(struct vpmu_vcpu* vcpu,
                                                             unsigned counter,
                                                             struct vpmu_counter_stats* stats);

#ifdef __cplusplus
}
#endif

#endif /* VPMU_COUNTING_H */
