/*
 * Pauses the machine after a number of events.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "qapi/error.h"
#include "qapi/qapi-commands-vpmu-target.h"
#include "qemu/main-loop.h"
#include "system/runstate.h"
#include "private.h"

#define OWNERS_LEASE_MS 5000

static struct {
    VpmuBreakState state;
    uint32_t owner; /* 0 for none. */
    uint32_t event;
    uint32_t modes;
    uint64_t after;
    uint64_t counted; /* Before the alarm was last started. */
    QEMUTimer *lease;
} breakpoint;

bool vpmu_stopping;

static void start_alarm(void)
{
    vpmu_alarm_start(vpmu_host.cpu, breakpoint.event, breakpoint.modes,
                     breakpoint.after - breakpoint.counted);
}

static void stop_alarm(void)
{
    uint64_t counted;
    bool kept_its_slot = vpmu_alarm_stop(vpmu_host.cpu, &counted);

    assert(kept_its_slot); /* The bank has more than a guest can take. */
    breakpoint.counted += counted;
}

/* Not by a request to stop, which a "cont" that came first would swallow. */
static void stop_machine(void *opaque)
{
    if (vpmu_stopping) {
        vm_stop(RUN_STATE_PAUSED);
        vpmu_stopping = false;
    }
}

void vpmu_break_hit(void)
{
    stop_alarm();
    breakpoint.state = VPMU_BREAK_STATE_HIT;
    vpmu_stopping = true;
    aio_bh_schedule_oneshot(iohandler_get_aio_context(), stop_machine, NULL);
}

static void clear(void)
{
    if (breakpoint.state == VPMU_BREAK_STATE_ARMED) {
        stop_alarm();
    }
    breakpoint.state = VPMU_BREAK_STATE_NONE;
    breakpoint.owner = 0;
    breakpoint.counted = 0;
}

static void lapse(void *opaque)
{
    VPMU_PAUSE_OR_RETURN(NULL);
    clear();
}

static void renew_lease(void)
{
    timer_mod(breakpoint.lease,
              qemu_clock_get_ms(QEMU_CLOCK_REALTIME) +
                  (breakpoint.owner ? OWNERS_LEASE_MS : VPMU_LEASE_MS));
}

void qmp_vpmu_break_set(uint32_t event, uint32_t modes, uint64_t after,
                        bool has_owner, uint32_t owner, Error **errp)
{
    VPMU_PAUSE_OR_RETURN(errp);
    if (!vpmu_check(vpmu_bank_check_event(event, modes), errp)) {
        return;
    }
    if (after < 1 || after > INT64_MAX) {
        error_setg(errp, "vpmu: after must be from 1 to 2^63 - 1");
        return;
    }
    if (has_owner && !owner) {
        error_setg(errp, "vpmu: owner must not be 0");
        return;
    }
    if (breakpoint.state == VPMU_BREAK_STATE_ARMED || breakpoint.owner) {
        error_set(errp, ERROR_CLASS_DEVICE_NOT_ACTIVE,
                  "vpmu: there is a breakpoint already");
        return;
    }
    if (!breakpoint.lease) {
        breakpoint.lease = timer_new_ms(QEMU_CLOCK_REALTIME, lapse, NULL);
    }
    clear();
    breakpoint.state = VPMU_BREAK_STATE_ARMED;
    breakpoint.owner = owner;
    breakpoint.event = event;
    breakpoint.modes = modes;
    breakpoint.after = after;
    start_alarm();
    renew_lease();
}

VpmuBreak *qmp_query_vpmu_break(bool has_clear, bool then_clear, bool has_owner,
                                uint32_t owner, Error **errp)
{
    VpmuBreak *result;

    VPMU_PAUSE_OR_RETURN(errp, NULL);
    /* So that whoever learns of a hit finds the machine paused. */
    stop_machine(NULL);
    if (breakpoint.state == VPMU_BREAK_STATE_ARMED) {
        stop_alarm();
        start_alarm();
    }
    result = g_new0(VpmuBreak, 1);
    if (!owner || owner == breakpoint.owner) {
        *result = (VpmuBreak){ breakpoint.state, breakpoint.counted };
    }
    if (owner == breakpoint.owner && then_clear) {
        clear();
    } else if (owner == breakpoint.owner &&
               breakpoint.state != VPMU_BREAK_STATE_NONE) {
        renew_lease();
    }
    return result;
}
