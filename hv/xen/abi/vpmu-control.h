/* SPDX-License-Identifier: MIT */
/*
 * The control hypercall of Xen's virtual PMU on Arm:
 *
 *     long xenpmu_op(XENPMU_vpmu_control, struct xen_vpmu_op *op);
 *
 * Every structure has one layout for 32-bit and 64-bit callers.  Padding must
 * be zero.  A command that fails changes nothing.  Any command may fail with:
 *
 *   -ENOSYS      this Xen was built without CONFIG_VPMU
 *   -EPERM       the caller is not the control domain
 *   -EACCES      op->version is not supported; Xen has stored its own there
 *   -ENODEV      the host has no usable PMU
 *   -EOPNOTSUPP  op->cmd is unknown
 *   -EINVAL      a field is out of range, or padding is not zero
 */
#ifndef XEN_PUBLIC_VPMU_CONTROL_H
#define XEN_PUBLIC_VPMU_CONTROL_H

#ifndef __XEN__
#include <stdint.h>
#endif

#define XENPMU_vpmu_control 0x100

/* New commands keep the version.  A later Xen goes on accepting this one. */
#define XEN_VPMU_VERSION 1

#define XEN_VPMU_MAX_COUNTERS      31 /* Event counters are 0 to 30. */
#define XEN_VPMU_CYCLE_COUNTER     31
#define XEN_VPMU_NR_COUNTERS       32
#define XEN_VPMU_MAX_FILTER_EVENTS 64
#define XEN_VPMU_MAX_IRQ_RATE      1000000
#define XEN_VPMU_MAX_ASSIGNMENTS   1024

#define XEN_VPMU_FILTER_DENY  0 /* All events count but those listed. */
#define XEN_VPMU_FILTER_ALLOW 1 /* Only the listed events count, and CHAIN. */

/* What a domain may do with the PMU. */
struct xen_vpmu_policy {
    /* Event counters that the guest sees, beside the cycle counter. */
    uint8_t counters;
    /*
     * Physical event counters that a vCPU may hold at once: at most `counters`
     * and the host's number, and 0 only if `counters` is.  With more counters
     * than this active, they rotate and their counts are estimates.
     */
    uint8_t physical;
    uint8_t filter; /* XEN_VPMU_FILTER_* */
    uint8_t nr_events;
    /* Interrupts per vCPU and second that it runs; 0 for the default. */
    uint32_t max_irq_rate;
    uint16_t events[XEN_VPMU_MAX_FILTER_EVENTS];
};

/* Describe the host's PMU.  All fields are outputs. */
#define XEN_VPMU_get_info 1
struct xen_vpmu_info {
    /* PMCEID0_EL0 and PMCEID1_EL0 as a guest without a filter reads them. */
    uint64_t pmceid[2];
    uint32_t midr;
    uint32_t nr_cpus;
    uint32_t default_irq_rate;
    uint16_t max_event;    /* The highest event number that can be selected. */
    uint8_t counters;      /* Physical event counters per CPU. */
    uint8_t guest_version; /* ID_AA64DFR0_EL1.PMUVer as guests read it. */
    uint8_t host_version;  /* The same field in hardware. */
    uint8_t pad[7];
};

/*
 * An assignment gives a policy to every domain that is created with its UUID
 * from then on.  It lasts until it is cleared or the host restarts, and has no
 * effect on a domain that exists already.  The nil UUID is refused.
 *
 *   set:   IN uuid, policy.  Adds or replaces; -ENOSPC if the table is full.
 *   clear: IN uuid.  -ENOENT if there is none.
 *   get:   IN uuid, OUT policy.  -ENOENT if there is none.
 *   next:  IN/OUT uuid, OUT policy.  The assignment with the lowest UUID above
 *          the given one (start with nil); -ENOENT at the end.
 */
#define XEN_VPMU_set_assignment   2
#define XEN_VPMU_clear_assignment 3
#define XEN_VPMU_get_assignment   4
#define XEN_VPMU_next_assignment  5
struct xen_vpmu_assignment {
    uint8_t uuid[16];
    struct xen_vpmu_policy policy;
};

/* A domain is named by id and UUID, so that a reused id gives -ESRCH. */
struct xen_vpmu_domain_ref {
    uint8_t uuid[16];
    uint16_t domid;
    uint16_t pad[3];
};

#define XEN_VPMU_STATE_NONE     0 /* Created without a PMU. */
#define XEN_VPMU_STATE_ACTIVE   1
#define XEN_VPMU_STATE_RELEASED 2 /* The registers remain; nothing counts. */

/*
 * The state of an existing domain.  Changes take effect before the call
 * returns.
 *
 *   next:    IN ref.domid, OUT all.  The domain with the lowest id at or above
 *            the given one; -ESRCH at the end.
 *   set:     IN ref, policy.  Also ends STATE_RELEASED.  -ENXIO in STATE_NONE;
 *            -EBUSY if policy.counters is not what the guest booted with.
 *   release: IN ref.  -ENXIO in STATE_NONE.
 */
#define XEN_VPMU_next_domain    6
#define XEN_VPMU_set_domain     7
#define XEN_VPMU_release_domain 8
struct xen_vpmu_domain {
    struct xen_vpmu_domain_ref ref;
    uint32_t nr_vcpus;
    uint32_t state; /* XEN_VPMU_STATE_* */
    struct xen_vpmu_policy policy;
};

#define XEN_VPMU_COUNTER_ENABLED   (1U << 0) /* By the guest. */
#define XEN_VPMU_COUNTER_DENIED    (1U << 1) /* The policy denies its event. */
#define XEN_VPMU_COUNTER_ESTIMATED (1U << 2) /* It has waited for hardware. */

struct xen_vpmu_counter_stats {
    /*
     * Since the policy was last set, and only while the policy allows rotation:
     * how long the counter had a hardware event to count, and for how much of
     * that time it held a physical counter.  Both are 0 otherwise.
     */
    uint64_t active_ns;
    uint64_t measured_ns;
    uint32_t event;
    uint32_t flags; /* XEN_VPMU_COUNTER_* */
};

/*
 * IN ref, vcpu; OUT the rest.  -ENXIO in STATE_NONE; -ENOENT for an unknown
 * vCPU.
 */
#define XEN_VPMU_get_vcpu_stats 9
struct xen_vpmu_vcpu_stats {
    struct xen_vpmu_domain_ref ref;
    uint32_t vcpu;
    /* The most physical event counters held at once under this policy. */
    uint8_t peak_physical;
    uint8_t stopped; /* By XEN_VPMU_COUNTERS_STOP. */
    uint8_t pad[2];
    uint64_t traps;
    uint64_t interrupts;
    uint64_t delayed_interrupts; /* Held back by max_irq_rate. */
    struct xen_vpmu_counter_stats counter[XEN_VPMU_NR_COUNTERS];
};

/*
 * Act on one vCPU's counters while it is paused, in the order of these flags.
 * STOP freezes the counters until a START, whatever the guest does meanwhile;
 * the guest's own enable bits are untouched.  WRITE sets the counters in `mask`
 * from `value`, cut to their width; a counter that the guest lacks gives
 * -ERANGE.  READ fills `value`, and sets `mask` to the guest's counters.
 * Other errors are those of XEN_VPMU_get_vcpu_stats.
 */
#define XEN_VPMU_counters 10

#define XEN_VPMU_COUNTERS_STOP  (1U << 0)
#define XEN_VPMU_COUNTERS_CLEAR (1U << 1)
#define XEN_VPMU_COUNTERS_WRITE (1U << 2)
#define XEN_VPMU_COUNTERS_READ  (1U << 3)
#define XEN_VPMU_COUNTERS_START (1U << 4)

struct xen_vpmu_counters {
    struct xen_vpmu_domain_ref ref;
    uint32_t vcpu;
    uint32_t actions; /* XEN_VPMU_COUNTERS_* */
    uint32_t mask;
    uint32_t pad;
    uint64_t value[XEN_VPMU_NR_COUNTERS];
};

struct xen_vpmu_op {
    uint32_t version; /* XEN_VPMU_VERSION */
    uint32_t cmd;
    union {
        struct xen_vpmu_info info;
        struct xen_vpmu_assignment assignment;
        struct xen_vpmu_domain domain;
        struct xen_vpmu_vcpu_stats stats;
        struct xen_vpmu_counters counters;
        uint8_t pad[1016];
    } u;
};

#endif /* XEN_PUBLIC_VPMU_CONTROL_H */
