/*
 * The host's sampler, its ring and its owner.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "qapi/error.h"
#include "qapi/qapi-commands-vpmu-target.h"
#include "qemu/units.h"
#include "system/system.h"
#include "private.h"

/* In base64, this stays within the 4 MiB that libvirt passes on. */
#define RING_WORDS (2 * MiB / sizeof(uint64_t))
#define MAX_OWNER_NAME 256

static struct {
    VpmuSamplerState state;
    uint64_t token;
    uint32_t owner_pid;
    char owner_name[MAX_OWNER_NAME];
    bool call_chains;
    QEMUTimer *lease;
    struct vpmu_ring ring;
    uint64_t *words;
} sampler;

void vpmu_sample(CPUState *cs)
{
    uint64_t addresses[VPMU_MAX_FRAMES] = { vpmu_port_guest_pc() };
    bool user = (vpmu_slots.state & ~VPMU_STATE_MARKED) == VPMU_STATE_USER;
    struct vpmu_sample sample = {
        .addresses = addresses,
        .uuid = qemu_uuid.data,
        .serial = 1,
        .asid = vpmu_target_address_space(cs),
        .vcpu = cs->cpu_index,
    };
    unsigned frames = 1;

    if (sampler.call_chains) {
        RCU_READ_LOCK_GUARD();
        frames +=
            vpmu_target_walk_stack(cs, addresses + 1, VPMU_MAX_FRAMES - 1);
    }
    sample.frames[user ? VPMU_MODE_USER : VPMU_MODE_KERNEL] = frames;
    vpmu_sampler_record(vpmu_host.cpu, &sample);
}

static void stop(VpmuSamplerState state)
{
    vpmu_sampler_stop(vpmu_host.cpu);
    sampler.state = state;
    if (state == VPMU_SAMPLER_STATE_FREE) {
        timer_del(sampler.lease);
        g_clear_pointer(&sampler.words, g_free);
    }
}

static void lapse(void *opaque)
{
    VPMU_PAUSE_OR_RETURN(NULL);
    stop(VPMU_SAMPLER_STATE_FREE);
}

static bool renew_lease(uint64_t token)
{
    if (sampler.state == VPMU_SAMPLER_STATE_FREE || token != sampler.token) {
        return false;
    }
    timer_mod(sampler.lease,
              qemu_clock_get_ms(QEMU_CLOCK_REALTIME) + VPMU_LEASE_MS);
    return true;
}

static VpmuSamplerStatus *status(void)
{
    VpmuSamplerStatus *result = g_new(VpmuSamplerStatus, 1);
    struct vpmu_sampler_stats stats;

    vpmu_sampler_get_stats(vpmu_host.cpu, &stats);
    *result = (VpmuSamplerStatus){
        .state = sampler.state,
        .token = sampler.token,
        .owner_pid = sampler.owner_pid,
        .owner_name = g_utf8_make_valid(sampler.owner_name, -1),
        .taken = stats.taken,
        .lost = stats.lost,
        .now = vpmu_port_now(),
    };
    return result;
}

/* Random, so that a token from before a migration fits nothing after it. */
static uint64_t new_token(void)
{
    return ((uint64_t)g_random_int() << 20) + g_random_int_range(1, 1 << 20);
}

VpmuSamplerStatus *qmp_vpmu_sampler_start(VpmuSampling *arg, Error **errp)
{
    struct vpmu_sampling sampling = {
        .period = arg->period,
        .frequency = arg->frequency,
        .event = arg->event,
        .modes = arg->modes,
        .call_chains = arg->call_chains,
        .cycles_hz = vpmu_bank.clock_hz,
    };

    VPMU_PAUSE_OR_RETURN(errp, NULL);
    if (!vpmu_check(vpmu_bank_check_sampling(&sampling), errp)) {
        return NULL;
    }
    if (sampler.state != VPMU_SAMPLER_STATE_FREE &&
        arg->dead_token != sampler.token) {
        error_set(errp, ERROR_CLASS_DEVICE_NOT_ACTIVE,
                  "vpmu: the sampler is busy: pid %u owns it",
                  sampler.owner_pid);
        return NULL;
    }
    if (!sampler.lease) {
        sampler.lease = timer_new_ms(QEMU_CLOCK_REALTIME, lapse, NULL);
    }
    sampler.words = g_renew(uint64_t, sampler.words, RING_WORDS);
    sampler.state = VPMU_SAMPLER_STATE_RUNNING;
    sampler.token = new_token();
    sampler.owner_pid = arg->owner_pid;
    g_strlcpy(sampler.owner_name, arg->owner_name, sizeof(sampler.owner_name));
    sampler.call_chains = arg->call_chains;
    vpmu_sampler_start(vpmu_host.cpu, &sampling, &sampler.ring, sampler.words,
                       RING_WORDS);
    renew_lease(sampler.token);
    return status();
}

static char *drain(void)
{
    uint32_t count = sampler.ring.head - sampler.ring.tail;
    g_autofree uint64_t *words = g_new(uint64_t, count + 1);

    for (uint32_t i = 0; i < count; i++) {
        words[i] = sampler.words[sampler.ring.tail++ % RING_WORDS];
    }
    return g_base64_encode((const guchar *)words, count * sizeof(*words));
}

VpmuSamplerStatus *qmp_vpmu_sampler_read(bool has_token, uint64_t token,
                                         Error **errp)
{
    VpmuSamplerStatus *result;

    VPMU_PAUSE_OR_RETURN(errp, NULL);
    result = status();
    if (renew_lease(token)) {
        result->records = drain();
    }
    return result;
}

void qmp_vpmu_sampler_stop(uint64_t token, bool has_release, bool release,
                           Error **errp)
{
    VPMU_PAUSE_OR_RETURN(errp);
    if (!renew_lease(token)) {
        error_set(errp, ERROR_CLASS_DEVICE_NOT_ACTIVE,
                  "vpmu: that token does not own the sampler");
        return;
    }
    stop(release ? VPMU_SAMPLER_STATE_FREE : VPMU_SAMPLER_STATE_STOPPED);
}
