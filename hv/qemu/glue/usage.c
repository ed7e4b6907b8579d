/*
 * What the guest has executed, counted while someone keeps asking.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "qapi/error.h"
#include "qapi/qapi-commands-vpmu-target.h"
#include "private.h"

#define MAX_KEEP_SECONDS 3600

static struct vpmu_usage totals;
static int64_t keep_until; /* In real milliseconds; 0 once that has passed. */

void vpmu_usage_enter(void)
{
    if (keep_until && qemu_clock_get_ms(QEMU_CLOCK_REALTIME) > keep_until) {
        keep_until = 0;
    }
    if (keep_until) {
        vpmu_usage_start(vpmu_host.cpu);
    }
}

void vpmu_usage_leave(void)
{
    if (keep_until) {
        vpmu_usage_stop(vpmu_host.cpu, &totals);
    }
}

VpmuUsage *qmp_vpmu_usage(uint32_t keep_seconds, Error **errp)
{
    VpmuUsage *usage;

    VPMU_PAUSE_OR_RETURN(errp, NULL);
    if (keep_seconds < 1 || keep_seconds > MAX_KEEP_SECONDS) {
        error_setg(errp, "vpmu: keep-seconds must be from 1 to %d",
                   MAX_KEEP_SECONDS);
        return NULL;
    }
    keep_until = MAX(keep_until, qemu_clock_get_ms(QEMU_CLOCK_REALTIME) +
                                     keep_seconds * INT64_C(1000));
    usage = g_new(VpmuUsage, 1);
    *usage = (VpmuUsage){
        .now = vpmu_port_now(),
        .running_ns = totals.ticks,
        .cycles = totals.cycles,
        .instructions = totals.instructions,
    };
    return usage;
}
