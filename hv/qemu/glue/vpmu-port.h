/*
 * The library's view of the bank of physical counters.  bank.c feeds it.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#ifndef VPMU_PORT_H
#define VPMU_PORT_H

#include "vpmu/vpmu.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The most that a guest can use, which is nine, and four for the host. */
#define VPMU_BANK_SLOTS 13

/* A state in which no slot counts. */
#define VPMU_STATE_NOWHERE 3U

/* Only the vCPUs' thread touches this, or another while they are stopped. */
typedef struct VpmuSlots {
    uint32_t config[VPMU_BANK_SLOTS];
    uint32_t value[VPMU_BANK_SLOTS];
    uint32_t running;
    uint32_t overflowed;
    unsigned state; /* VPMU_STATE_* of the loaded guest. */
    uint64_t timer;
} VpmuSlots;

extern VpmuSlots vpmu_slots;

uint64_t vpmu_port_now(void);
uint64_t vpmu_port_guest_pc(void);

static inline unsigned vpmu_port_guest_state(void)
{
    return vpmu_slots.state;
}

static inline void vpmu_port_set_timer(uint64_t deadline)
{
    vpmu_slots.timer = deadline;
}

static inline void vpmu_port_slot_configure(unsigned slot, uint32_t config)
{
    vpmu_slots.config[slot] = config;
}

static inline void vpmu_port_slot_write(unsigned slot, uint32_t value)
{
    vpmu_slots.value[slot] = value;
}

static inline uint32_t vpmu_port_slot_read(unsigned slot)
{
    return vpmu_slots.value[slot];
}

static inline void vpmu_port_slots_start(uint32_t slots)
{
    vpmu_slots.running |= slots;
}

static inline void vpmu_port_slots_stop(uint32_t slots)
{
    vpmu_slots.running &= ~slots;
}

static inline uint32_t vpmu_port_slots_overflowed(void)
{
    return vpmu_slots.overflowed;
}

static inline void vpmu_port_slots_acknowledge(uint32_t slots)
{
    vpmu_slots.overflowed &= ~slots;
}

#ifdef __cplusplus
}
#endif

#endif /* VPMU_PORT_H */
