/* SPDX-License-Identifier: MIT */
/*
 * vpmu: virtual performance counters for a hypervisor to embed.
 *
 * The library owns no memory, lock, thread or clock.  The port allocates
 * storage of the size that it is told, aligned for uint64_t, and supplies the
 * hardware accessors: inline, as the end of this file describes, or as the plain
 * functions of <vpmu/port.h>.  It has the library for one architecture: Arm, whose
 * calls are here, or one of those whose headers this file includes last.
 *
 * Calls on one object must not overlap, so make them with interrupts masked.
 * While a vCPU is loaded, only the CPU that holds it may pass it to the library.
 */
#ifndef VPMU_VPMU_H
#define VPMU_VPMU_H

/* For hosts that have their own fixed-width types and no standard headers. */
#ifndef VPMU_HOST_DEFINES_TYPES
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#endif

#include "ring.h"

#ifdef __cplusplus
extern "C" {
#endif

#define VPMU_MUST_CHECK __attribute__((__warn_unused_result__))

/* Rises when something is added.  What is here keeps its meaning and layout. */
#define VPMU_API_VERSION 5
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
};

/* The cause, as a phrase for a log line. */
const char* vpmu_status_text(enum vpmu_status status);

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

/* Turns this CPU's PMU off before the CPU goes offline.  It is idle. */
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
 * Serves the physical overflow interrupt.  `vcpu` is the one loaded here, or null.
 * Returns its work, and any of these bits.
 */
/* No counter has caused a run of interrupts.  Mask the interrupt, or it may never end. */
#define VPMU_INTERRUPT_STUCK 0x100U
#define VPMU_INTERRUPT_SAMPLE 0x200U /* Call vpmu_sampler_record(). */
#define VPMU_INTERRUPT_ALARM 0x400U  /* Call vpmu_alarm_stop(). */
VPMU_MUST_CHECK unsigned vpmu_cpu_interrupt(struct vpmu_cpu* cpu, struct vpmu_vcpu* vcpu);

/* The calls from here to the next section take a vCPU that is not loaded. */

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

void vpmu_vcpu_get_stats(const struct vpmu_vcpu* vcpu, struct vpmu_vcpu_stats* stats);
VPMU_MUST_CHECK enum vpmu_status vpmu_vcpu_get_counter_stats(struct vpmu_vcpu* vcpu,
                                                             unsigned counter,
                                                             struct vpmu_counter_stats* stats);

/* ---- The host's own measurements ----------------------------------------- */

/*
 * An alarm, the sampler and a usage count, in that order of precedence, take the
 * physical counters that the loaded vCPU leaves.  It can take them back at any time.
 * `modes` has a bit for each VPMU_MODE_* to count in.
 */

/* Serves the interrupt of vpmu_port_set_timer().  Returns VPMU_INTERRUPT_SAMPLE and _ALARM. */
VPMU_MUST_CHECK unsigned vpmu_cpu_timer(struct vpmu_cpu* cpu);

/* On Arm: counts cycles for `ticks` and returns their rate.  Nothing else is using the PMU. */
uint64_t vpmu_cpu_measure_hz(struct vpmu_cpu* cpu, uint64_t ticks);

#define VPMU_DEFAULT_FREQUENCY 10000
#define VPMU_MAX_FREQUENCY 50000 /* A period that would exceed it is stretched. */
#define VPMU_MAX_PERIOD 0x7fffffff

struct vpmu_sampling {
  uint64_t period;    /* Either this */
  uint32_t frequency; /* or this is 0. */
  uint32_t event;
  uint32_t modes;
  bool call_chains;
  uint64_t cycles_hz; /* From vpmu_cpu_measure_hz(); 0 if unknown. */
};

/*
 * Empties the ring, whose `nr_words` is a power of two of at least 256, and starts
 * suspended.  `sampling` has been checked.  The ring's reader need not be trusted.
 */
void vpmu_sampler_start(struct vpmu_cpu* cpu, const struct vpmu_sampling* sampling,
                        struct vpmu_ring* ring, uint64_t* words, uint32_t nr_words);

/* While it is suspended, neither events nor time count towards a sample. */
void vpmu_sampler_suspend(struct vpmu_cpu* cpu, bool suspended);
void vpmu_sampler_stop(struct vpmu_cpu* cpu);

/* Where an interrupt found the CPU.  The fields are those of <vpmu/ring.h>. */
struct vpmu_sample {
  const uint64_t* addresses; /* At least the PC of each mode that is in progress. */
  const uint8_t* uuid;
  uint32_t serial;
  uint32_t id;
  uint32_t asid;
  uint16_t vcpu;
  uint8_t frames[VPMU_NR_MODES]; /* At most VPMU_MAX_FRAMES in all. */
};

/* Reads one aligned word of a stack, or returns false. */
typedef bool vpmu_stack_reader(void* context, uint64_t address, uint64_t* word);

/* Writes the sample that is due, without the modes that are left out, and starts the next. */
void vpmu_sampler_record(struct vpmu_cpu* cpu, const struct vpmu_sample* sample);

/* Since the sampler was last started. */
struct vpmu_sampler_stats {
  uint64_t taken; /* Those written to the ring, and those lost. */
  uint64_t lost;
  uint64_t spurious; /* Interrupts that no counter caused. */
};

void vpmu_sampler_get_stats(const struct vpmu_cpu* cpu, struct vpmu_sampler_stats* stats);

/* What guests have executed. */
struct vpmu_usage {
  uint64_t ticks;
  uint64_t cycles;
  uint64_t instructions;
  uint64_t cycles_ticks; /* The parts of `ticks` for which each had a counter. */
  uint64_t instructions_ticks;
};

void vpmu_usage_start(struct vpmu_cpu* cpu);
/* Adds to `totals` what was counted since the start. */
void vpmu_usage_stop(struct vpmu_cpu* cpu, struct vpmu_usage* totals);

/* Interrupts after 1 to 2^63 - 1 of an event that has been checked. */
void vpmu_alarm_start(struct vpmu_cpu* cpu, uint32_t event, uint32_t modes, uint64_t after);
/* Returns false if `counted` is short because a guest took the counter. */
VPMU_MUST_CHECK bool vpmu_alarm_stop(struct vpmu_cpu* cpu, uint64_t* counted);

/* On Arm: whether a vCPU that is not loaded left a counter for `event` when it last ran. */
bool vpmu_vcpu_leaves_room(const struct vpmu_vcpu* vcpu, uint32_t event);

/* ---- Arm PMUv2 and PMUv3 ------------------------------------------------- */

#define VPMU_ARM_CYCLE_COUNTER 31

/* ARMv7's PMU, as ID_DFR0 numbers it.  PMUv3 needs a hypervisor in AArch64. */
#define VPMU_ARM_PMUV2 2

/* What the port knows of the CPU that it is running on. */
struct vpmu_arm_core {
  uint64_t clock_hz; /* The rate of vpmu_port_now(). */
  uint32_t midr;
  uint8_t pmu_version; /* ID_AA64DFR0_EL1.PMUVer, or VPMU_ARM_PMUV2. */
  bool has_el3;
};

/* The host's PMU.  The port may read it, and keeps it for as long as any CPU or vCPU. */
struct vpmu_arm_host {
  struct vpmu_arm_core core;
  uint64_t pmceid[2]; /* As a guest without a filter reads them. */
  uint64_t pmmir;
  uint32_t pmcr_fixed; /* The guest's PMCR: bits that always read as set, */
  uint32_t pmcr_kept;  /* and bits that keep what is written. */
  uint32_t type_kept;  /* The same for PMEVTYPER<n>. */
  uint16_t max_event;
  uint8_t counters;
  uint8_t guest_version; /* The version that guests are shown. */
};

/* Describes the PMU of this CPU, and leaves it turned off. */
VPMU_MUST_CHECK enum vpmu_status vpmu_arm_probe(const struct vpmu_arm_core* core,
                                                struct vpmu_arm_host* host);

/*
 * Takes over this CPU's PMU, provided that it is the same as `host`.  The port
 * must trap all guest accesses, and set MDCR_EL2.HPMN to host->counters.
 */
VPMU_MUST_CHECK enum vpmu_status vpmu_arm_cpu_start(struct vpmu_cpu* cpu,
                                                    const struct vpmu_arm_core* core,
                                                    const struct vpmu_arm_host* host);

VPMU_MUST_CHECK enum vpmu_status vpmu_arm_check_policy(const struct vpmu_arm_host* host,
                                                       const struct vpmu_policy* policy);

/* What an alarm, and the sampler, may be started with. */
VPMU_MUST_CHECK enum vpmu_status vpmu_arm_check_event(const struct vpmu_arm_host* host,
                                                      uint32_t event, uint32_t modes);
VPMU_MUST_CHECK enum vpmu_status vpmu_arm_check_sampling(const struct vpmu_arm_host* host,
                                                         const struct vpmu_sampling* sampling);

/* `vcpu` has vpmu_vcpu_size(policy->counters) bytes.  `policy` must outlive its use. */
VPMU_MUST_CHECK enum vpmu_status vpmu_arm_vcpu_init(struct vpmu_vcpu* vcpu,
                                                    const struct vpmu_arm_host* host,
                                                    const struct vpmu_policy* policy);

/* The events that `filter` leaves open on this host.  A refusal changes nothing. */
VPMU_MUST_CHECK enum vpmu_status vpmu_arm_open_events(const struct vpmu_arm_host* host,
                                                      const struct vpmu_filter* filter,
                                                      struct vpmu_events* open);

/*
 * From now on `open` decides what the vCPU counts, in place of its policies' own filters.
 * It must outlive its use.  Change it only while the vCPU is not loaded, and then call
 * this or vpmu_vcpu_set_policy().
 */
void vpmu_arm_vcpu_set_events(struct vpmu_vcpu* vcpu, const struct vpmu_events* open);

/*
 * Whether a vCPU that is not loaded has nothing to count or to signal.  The port
 * may then run it as it is, and load it before its next trapped access.
 */
bool vpmu_arm_vcpu_dormant(const struct vpmu_vcpu* vcpu);

/*
 * Direct mode, for an AArch64 guest on a CPU with FEAT_FGT.  A loaded vCPU holds
 * the whole PMU.  While it does, the port clears MDCR_EL2.TPM and TPMCR, sets
 * HPMN to policy->counters, and puts these two in HDFGRTR_EL2 and HDFGWTR_EL2.
 * Any access that traps is served as usual.
 */
/* PMEVTYPER<n>, PMCCFILTR, PMINTEN, PMMIR, PMCEID<n> */
#define VPMU_ARM_DIRECT_READ_TRAPS (1ULL << 13 | 1ULL << 14 | 1ULL << 17 | 1ULL << 22 | 1ULL << 58)
/* PMEVTYPER<n>, PMCCFILTR, PMINTEN, PMOVS, PMCR */
#define VPMU_ARM_DIRECT_WRITE_TRAPS (1ULL << 13 | 1ULL << 14 | 1ULL << 17 | 1ULL << 18 | 1ULL << 21)

VPMU_MUST_CHECK enum vpmu_status vpmu_arm_check_direct(const struct vpmu_arm_host* host,
                                                       const struct vpmu_policy* policy);
/* The vCPU is not loaded.  Its later policies must pass the check above. */
VPMU_MUST_CHECK enum vpmu_status vpmu_arm_vcpu_set_direct(struct vpmu_vcpu* vcpu, bool direct);

/*
 * The debug feature registers for a guest with a PMU, from what others are shown.
 * Self-hosted debug stays as it is in `value`, and the PMU is the one that the library
 * serves.  All else is hidden, such as trace, statistical profiling and branch records.
 */
uint64_t vpmu_arm_id_aa64dfr0(const struct vpmu_arm_host* host, uint64_t value);
uint64_t vpmu_arm_id_aa64dfr1(const struct vpmu_arm_host* host, uint64_t value);
uint32_t vpmu_arm_id_dfr0(const struct vpmu_arm_host* host, uint32_t value);
uint32_t vpmu_arm_id_dfr1(const struct vpmu_arm_host* host, uint32_t value);

/* An access that was carried out returns its work.  Any other changes nothing. */
#define VPMU_ARM_NOT_PMU 0x10U   /* The register is for the port to handle. */
#define VPMU_ARM_UNDEFINED 0x20U /* Give the guest an undefined-instruction exception. */
#define VPMU_ARM_FORBIDDEN 0x40U /* PMUSERENR says no: trap to the guest's kernel. */
#define VPMU_ARM_NOT_DONE (VPMU_ARM_NOT_PMU | VPMU_ARM_UNDEFINED | VPMU_ARM_FORBIDDEN)

/*
 * A trapped MRS or MSR, MRC or MCR, and MRRC or MCRR.  `syndrome` is the low half
 * of ESR_EL2 or HSR, `user` is set for EL0, and `value` is the operand, in
 * or out.  The instruction's condition has passed.
 */
VPMU_MUST_CHECK unsigned vpmu_arm_sysreg(struct vpmu_vcpu* vcpu, uint32_t syndrome, bool user,
                                         uint64_t* value);
VPMU_MUST_CHECK unsigned vpmu_arm_cp15_32(struct vpmu_vcpu* vcpu, uint32_t syndrome, bool user,
                                          uint64_t* value);
VPMU_MUST_CHECK unsigned vpmu_arm_cp15_64(struct vpmu_vcpu* vcpu, uint32_t syndrome, bool user,
                                          uint64_t* value);

/* vpmu_arm_sysreg() without `user`, for a port that counts every instruction. */
VPMU_MUST_CHECK unsigned vpmu_arm_sysreg_el1(struct vpmu_vcpu* vcpu, uint32_t syndrome,
                                             uint64_t* value);

/*
 * Takes the loaded vCPU's overflows and returns its work, or VPMU_ARM_NOT_PMU if it
 * has none.  A port may try this on any interrupt, before it asks the controller.
 */
VPMU_MUST_CHECK unsigned vpmu_arm_overflow(struct vpmu_vcpu* vcpu);

/*
 * Follows AArch64 frame records from `frame`, and returns how many return addresses
 * it has stored, at most `room`.  Any content is safe.  Frames must rise, except
 * that with `many_stacks` the chain may go on in a stack below all that it has seen.
 */
unsigned vpmu_arm_walk_stack(uint64_t frame, bool many_stacks, vpmu_stack_reader* read,
                             void* context, uint64_t* addresses, unsigned room);

/* The registers of AArch32 code that its call chain starts from. */
struct vpmu_arm_frame32 {
  uint32_t fp; /* r11, or r7 in Thumb code. */
  uint32_t sp;
  uint32_t lr;
};

/*
 * The same for AArch32, in the frame layouts of GCC, of APCS and of the AAPCS.
 * Most such code keeps no frames, so an address counts only if a call precedes
 * it: `read` is asked for instructions too.  The Thumb bit is dropped.
 */
unsigned vpmu_arm_walk_stack32(const struct vpmu_arm_frame32* start, vpmu_stack_reader* read,
                               void* context, uint64_t* addresses, unsigned room);

/*
 * For Arm, the library is compiled against the port's "vpmu-port.h", which defines:
 *
 *   uint64_t vpmu_port_now(void);        a clock that all CPUs share
 *   void vpmu_port_set_timer(uint64_t);  this CPU's interrupt at that time; 0 for none
 *   uint64_t vpmu_port_read(enum vpmu_arm_register);
 *   void vpmu_port_write(enum vpmu_arm_register, uint64_t);
 *   void vpmu_port_barrier(void);        ISB
 *
 * Only direct mode writes PMOVSSET, or reads PMCNTENSET, PMSELR or PMUSERENR.
 */
enum vpmu_arm_register {
  VPMU_ARM_PMCR,
  VPMU_ARM_PMCNTENSET,
  VPMU_ARM_PMCNTENCLR,
  VPMU_ARM_PMOVSCLR,
  VPMU_ARM_PMINTENSET,
  VPMU_ARM_PMINTENCLR,
  VPMU_ARM_PMSELR,
  VPMU_ARM_PMXEVTYPER,
  VPMU_ARM_PMXEVCNTR,
  VPMU_ARM_PMCCNTR,
  VPMU_ARM_PMUSERENR,
  VPMU_ARM_PMCEID0,
  VPMU_ARM_PMCEID1,
  VPMU_ARM_PMMIR,
  VPMU_ARM_PMCCFILTR,
  VPMU_ARM_PMOVSSET,
};

#ifdef __cplusplus
}
#endif

#include "portable.h"
#include "ppc.h"
#include "sparc.h"

#endif /* VPMU_VPMU_H */
