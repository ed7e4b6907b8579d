/*
 * The physical counters, fed by QEMU's instruction count and virtual clock.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "qemu/host-utils.h"
#include "system/cpu-timers.h"
#include "private.h"

#define SLOT_RANGE (UINT64_C(1) << VPMU_SLOT_WIDTH)

/* A cycle is a nanosecond, so this is the rate of both. */
const struct vpmu_bank vpmu_bank = {
    .clock_hz = NANOSECONDS_PER_SECOND,
    .slots = VPMU_BANK_SLOTS,
};

VpmuSlots vpmu_slots;

static int64_t counted; /* The instruction count, as far as slots have it. */

/*
 * QEMU exits if the count is read inside a translation block, where it already
 * includes the block's last instruction.  No guest may be able to cause that.
 */
static int64_t read_clock(int64_t (*clock)(void))
{
    CPUState *cs = current_cpu;
    bool could_do_io;
    int64_t value;

    if (!cs) {
        return clock();
    }
    could_do_io = cs->neg.can_do_io;
    cs->neg.can_do_io = true;
    value = clock();
    cs->neg.can_do_io = could_do_io;
    return value;
}

uint64_t vpmu_port_now(void)
{
    return read_clock(icount_get);
}

uint64_t vpmu_port_guest_pc(void)
{
    return vpmu_host.loaded->cc->get_pc(vpmu_host.loaded);
}

typedef struct TimeBaseBit {
    uint32_t hz;
    uint64_t offset; /* Such that the bit rises at each multiple of period. */
    uint64_t period;
} TimeBaseBit;

static TimeBaseBit time_base_bit(CPUState *cs, uint32_t config)
{
    TimeBaseBit bit = { .period = 2ULL << VPMU_SLOT_TIME_BASE_BIT(config) };

    vpmu_target_time_base(cs, &bit.hz, &bit.offset);
    bit.offset = (bit.offset + bit.period / 2) % bit.period;
    return bit;
}

static uint64_t rises_until(const TimeBaseBit *bit, uint64_t ns)
{
    return (muldiv64(ns, bit->hz, NANOSECONDS_PER_SECOND) + bit->offset) /
           bit->period;
}

static uint64_t events_in(CPUState *cs, uint32_t config, int64_t instructions)
{
    TimeBaseBit bit;
    uint64_t now;

    switch (VPMU_SLOT_EVENT(config)) {
    case VPMU_EVENT_INSTRUCTIONS:
        return instructions;
    case VPMU_EVENT_CYCLES:
        return icount_to_ns(instructions);
    default:
        bit = time_base_bit(cs, config);
        now = vpmu_port_now();
        return rises_until(&bit, now) -
               rises_until(&bit, now - MIN(now, icount_to_ns(instructions)));
    }
}

static int64_t instructions_for(CPUState *cs, uint32_t config, uint64_t events)
{
    TimeBaseBit bit;
    uint64_t now, ticks;

    switch (VPMU_SLOT_EVENT(config)) {
    case VPMU_EVENT_INSTRUCTIONS:
        return (int64_t)events;
    case VPMU_EVENT_CYCLES:
        return icount_round((int64_t)events);
    default:
        bit = time_base_bit(cs, config);
        now = vpmu_port_now();
        ticks = (rises_until(&bit, now) + events) * bit.period - bit.offset;
        return icount_round(
            (int64_t)(muldiv64_round_up(ticks, NANOSECONDS_PER_SECOND, bit.hz) -
                      now));
    }
}

/* The slots that count in the guest's present state. */
static uint32_t counting_slots(void)
{
    uint32_t slots = 0;

    for (uint32_t rest = vpmu_slots.running; rest; rest &= rest - 1) {
        unsigned slot = ctz32(rest);

        if (VPMU_SLOT_STATES(vpmu_slots.config[slot]) & BIT(vpmu_slots.state)) {
            slots |= BIT(slot);
        }
    }
    return slots;
}

int64_t vpmu_bank_advance(CPUState *cs)
{
    int64_t now = read_clock(icount_get_raw);
    int64_t instructions = now - counted;

    counted = now;
    /* QEMU takes back the instructions of a block that faults half-way. */
    if (instructions <= 0) {
        return 0;
    }
    for (uint32_t rest = counting_slots(); rest; rest &= rest - 1) {
        unsigned slot = ctz32(rest);
        uint64_t value = vpmu_slots.value[slot] +
                         events_in(cs, vpmu_slots.config[slot], instructions);

        if (value >= SLOT_RANGE) {
            vpmu_slots.overflowed |= BIT(slot);
        }
        vpmu_slots.value[slot] = value % SLOT_RANGE;
    }
    return instructions;
}

static int64_t instructions_until(uint64_t deadline)
{
    return deadline ? icount_round((int64_t)(deadline - vpmu_port_now()))
                    : INT64_MAX;
}

int64_t vpmu_bank_headroom(CPUState *cs, uint64_t deadline)
{
    int64_t headroom =
        MIN(instructions_until(deadline), instructions_until(vpmu_slots.timer));

    for (uint32_t rest = counting_slots(); rest; rest &= rest - 1) {
        unsigned slot = ctz32(rest);

        headroom = MIN(headroom,
                       instructions_for(cs, vpmu_slots.config[slot],
                                        SLOT_RANGE - vpmu_slots.value[slot]));
    }
    return MAX(headroom, 1);
}
